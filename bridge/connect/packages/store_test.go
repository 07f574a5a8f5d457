//go:build unix

package packages

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// registry stands in for npm. It has one version, or none while it is away.
type registry struct {
	version atomic.Value
	builds  atomic.Int32
}

func (r *registry) build(ctx context.Context, _ Request, dir string, current *record) (*record, error) {
	r.builds.Add(1)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	select {
	case <-time.After(time.Minute):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch version := r.version.Load().(string); {
	case version == "":
		return nil, errors.New("the registry is away")
	case current != nil && current.Version == version:
		return nil, nil
	default:
		return &record{Package: "p", Version: version, Runtime: "/", RuntimeStamp: stampOf("/")}, nil
	}
}

type rig struct {
	*testing.T
	registry
	dir string
}

// inRig runs a test on a fake clock, with version 1 in the registry.
func inRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, dir: t.TempDir()}
		r.version.Store("1")
		test(r)
	})
}

func (r *rig) open() *Store {
	store := newStore(r.dir, r.build)
	r.Cleanup(store.Close)
	return store
}

func (r *rig) request(command string) Request {
	server := serverOf(r.T, command)
	return Request{Line: lineOf(server), Server: server, Settings: settingsOf(server), Progress: func(string) {}}
}

func (r *rig) acquire(store *Store, request Request, version string) *Install {
	r.Helper()
	install, err := store.Acquire(r.Context(), request)
	check(r.T, err)
	if install.Version != version {
		r.Fatalf("version %s serves, want %s", install.Version, version)
	}
	return install
}

func (r *rig) wantOnDisk(store *Store, request Request, installs int) {
	r.Helper()
	synctest.Wait()
	if names := store.folderOf(request.Server).names(); len(names) != 2*installs {
		r.Fatalf("the folder has %q, want %d installs and their records", names, installs)
	}
}

func (r *rig) wantBuilds(want int32) {
	r.Helper()
	if got := r.builds.Load(); got != want {
		r.Fatalf("the installer ran %d times, want %d", got, want)
	}
}

func TestStoreInstallsOnceForAllCallersOfTwoBridges(t *testing.T) {
	inRig(t, func(r *rig) {
		stores, request := []*Store{r.open(), r.open()}, r.request("npx p")
		var callers sync.WaitGroup
		for i := range 10 {
			callers.Go(func() {
				if _, err := stores[i%2].Acquire(r.Context(), request); err != nil {
					r.Error(err)
				}
			})
		}
		callers.Wait()
		r.wantBuilds(1)
	})
}

func TestStoreGoesOnInstallingAfterACallerGivesUp(t *testing.T) {
	inRig(t, func(r *rig) {
		store, request := r.open(), r.request("npx p")
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		if _, err := store.Acquire(ctx, request); err == nil || !strings.Contains(err.Error(), "still being installed") {
			r.Fatalf("the error is %v", err)
		}
		r.acquire(store, request, "1")
		r.wantBuilds(1)
	})
}

func TestStoreKnowsWhichServerHadToWaitForItsInstall(t *testing.T) {
	inRig(t, func(r *rig) {
		first, later, request := r.open(), r.open(), r.request("npx p")
		r.acquire(first, request, "1")
		r.acquire(later, request, "1")
		if !first.WasAwaited(request.Server) || later.WasAwaited(request.Server) {
			r.Error("only the store that had no install has waited")
		}
	})
}

func TestStoreRemovesAnOldVersionAfterItsLastProcessInAnyBridge(t *testing.T) {
	inRig(t, func(r *rig) {
		store, other, request := r.open(), r.open(), r.request("npx p")
		old := r.acquire(store, request, "1")
		r.version.Store("2")
		for _, updated := range []*Store{other, store} {
			if isReplaced, err := updated.Update(r.Context(), request); !isReplaced || err != nil {
				r.Fatalf("the update gives %v, %v", isReplaced, err)
			}
		}
		r.acquire(store, request, "2")
		r.wantOnDisk(store, request, 2)
		store.Release(old)
		r.wantOnDisk(store, request, 1)
	})
}

func TestStoreServesWhatItHasWhileTheRegistryIsAway(t *testing.T) {
	inRig(t, func(r *rig) {
		request := r.request("npx p")
		r.acquire(r.open(), request, "1")
		r.version.Store("")
		store := r.open()
		if isReplaced, err := store.Update(r.Context(), request); isReplaced || err == nil {
			r.Fatalf("the update gives %v, %v", isReplaced, err)
		}
		r.acquire(store, request, "1")
		r.wantOnDisk(store, request, 1)
	})
}

func TestStoreLooksUpNoPinnedPackageAndReplacesItWithItsLine(t *testing.T) {
	inRig(t, func(r *rig) {
		store, first, second := r.open(), r.request("npx p@1.0.0"), r.request("npx p@2.0.0")
		store.Release(r.acquire(store, first, "1"))
		r.version.Store("2")
		_, err := store.Update(r.Context(), first)
		check(r.T, err)
		r.wantBuilds(1)
		if _, version := store.Version(second.Settings, second.Server); version != "" {
			r.Fatalf("the new line shows version %s", version)
		}
		r.acquire(store, second, "2")
		r.wantOnDisk(store, second, 1)
	})
}

func TestStoreReplacesWhatAKillOrARemovalLeft(t *testing.T) {
	inRig(t, func(r *rig) {
		store, request := r.open(), r.request("npx p")
		write(r.T, store.folderOf(request.Server).newDir()+"/half", "")
		r.acquire(store, request, "1")
		r.wantOnDisk(store, request, 1)
		check(r.T, os.RemoveAll(r.dir))
		r.acquire(store, request, "1")
		r.wantBuilds(2)
	})
}

func TestStoreRemovesOnlyTheOldInstallsOfServersThatAreGone(t *testing.T) {
	inRig(t, func(r *rig) {
		gone, kept, running := r.request("npx p"), r.request("npx p"), r.request("npx p")
		gone.Server.Name, kept.Server.Name = "gone", "kept"
		earlier := r.open()
		earlier.Release(r.acquire(earlier, gone, "1"))
		earlier.Release(r.acquire(earlier, kept, "1"))
		earlier.Close()
		for _, request := range []Request{gone, kept} {
			check(r.T, os.Chtimes(string(earlier.folderOf(request.Server)), time.Now(), time.Now().Add(-2*unusedTTL)))
		}
		running.Settings = settingsOf(running.Server, kept.Server)
		store := r.open()
		r.acquire(store, running, "1")
		r.wantOnDisk(store, gone, 0)
		r.wantOnDisk(store, kept, 1)
	})
}

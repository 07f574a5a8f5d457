package files

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

// A measurement lasts for a time that grows with the folder, so that walks take a small and fixed part of a core.
// A walk takes a few microseconds for each entry.
const (
	// restPerEntry must pass between two walks.
	restPerEntry = 100 * time.Microsecond
	// ttlPerEntry is how long an upload trusts one. It is for writes that no call here has led to, such as another node's.
	ttlPerEntry = time.Millisecond
)

// usage is what a folder holds, or a change to that.
type usage struct {
	bytes, entries int64
	// tooDeep counts the folders that a walk does not enter, which could hide any amount.
	tooDeep int64
}

func usageOf(found entry) usage {
	switch {
	case found.info.Mode().IsRegular():
		return usage{bytes: min(found.info.Size(), maxCountedSize), entries: 1}
	case found.info.IsDir() && isTooDeep(found.name):
		return usage{entries: 1, tooDeep: 1}
	}
	return usage{entries: 1}
}

// maxCountedSize keeps sparse files from overflowing a sum.
const maxCountedSize = 1 << 60

func (u usage) plus(other usage) usage {
	return usage{min(u.bytes+other.bytes, maxCountedSize), u.entries + other.entries, u.tooDeep + other.tooDeep}
}

// minus stops at zero, since a tool may have made what is taken away after the folder was measured.
func (u usage) minus(other usage) usage {
	return usage{max(u.bytes-other.bytes, 0), max(u.entries-other.entries, 0), max(u.tooDeep-other.tooDeep, 0)}
}

// bounds are the most that one folder may hold.
type bounds struct{ bytes, entries int64 }

func (b bounds) allow(u usage) bool {
	return u.bytes <= b.bytes && u.entries <= b.entries && u.tooDeep == 0
}

// passedBy names the limit that a usage is over.
func (b bounds) passedBy(u usage) string {
	switch {
	case u.bytes > b.bytes:
		return fmt.Sprintf("its quota of %s (files.quota)", config.Size(b.bytes))
	case u.entries > b.entries:
		return fmt.Sprintf("its limit of %d files and folders", b.entries)
	}
	return fmt.Sprintf("its limit on nesting, which is %d folders and a path of %d bytes", maxDepth, maxPathLength)
}

// lock keeps uploads, deletions and measurements of a folder apart, so that none is counted twice or missed.
func (f Folder) lock(ctx context.Context) (unlock func(), err error) {
	return f.store.writes.Acquire(ctx, share.Resource{Name: f.dir, Limit: 1}, "")
}

func (f Folder) measure(ctx context.Context, dir string) (total usage, _ error) {
	err := f.walk(ctx, dir, Query{}, func(found entry) bool {
		total = total.plus(usageOf(found))
		return true
	})
	return total, err
}

// refresh measures the folder, unless the last measurement is younger than perEntry for each entry.
func (f Folder) refresh(ctx context.Context, perEntry time.Duration) error {
	if f.store.tracker.isFresh(f.owner, perEntry) {
		return nil
	}
	unlock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if f.store.tracker.isFresh(f.owner, perEntry) {
		return nil
	}
	measured, err := f.measure(ctx, f.dir)
	if err != nil {
		return err
	}
	f.store.tracker.setUsage(f.owner, measured)
	return nil
}

// measureAll finds out what an owner's servers have written. After a failure, the last measurement stands.
func (s *Store) measureAll(ctx context.Context, owner string) {
	folder := s.Of(owner)
	_ = folder.refresh(ctx, 0)
	folder.measureServers(ctx, 0)
}

// measureServers walks the owner's ${serverDir}s, unless the last walk is newer than perEntry for each entry.
func (f Folder) measureServers(ctx context.Context, perEntry time.Duration) {
	serverDirs := config.ServerDirs(f.store.dir, f.owner)
	// With one walk at a time, parallel calls share its result, and an older one cannot overwrite it.
	unlock, err := f.store.writes.Acquire(ctx, share.Resource{Name: serverDirs, Limit: 1}, "")
	if err != nil {
		return
	}
	defer unlock()
	if f.store.tracker.areServersFresh(f.owner, perEntry) {
		return
	}
	servers, err := os.ReadDir(serverDirs)
	if err != nil && !isGone(err) {
		return
	}
	byDir := map[string]usage{}
	for _, server := range servers {
		dir := filepath.Join(serverDirs, server.Name())
		byDir[dir], err = f.measure(ctx, dir)
		if err != nil {
			return
		}
	}
	f.store.tracker.setServerUsage(f.owner, byDir)
}

// Excess says that a folder is over a limit.
type Excess struct {
	// Err names the limit, and the way to make room.
	Err error
	// IsGrowing is set once the folder has grown by another tenth of a limit since it was found to be over.
	IsGrowing bool
}

// NoteCall has an owner's folders measured soon, since a server may now write to them. It makes no system call.
// It reports whether any of them is known to be over a limit.
func (s *Store) NoteCall(owner string) (isAnyOver bool) { return s.tracker.noteCall(owner) }

// Excess is nil unless the folder was over a limit when it was last measured.
func (f Folder) Excess() *Excess {
	return f.store.excess(f.store.tracker.standing(f.owner, ""), "your folder",
		"delete some files with DELETE /files/{name}. GET /files?all=true lists all that counts")
}

// ServerExcess is Excess for the owner's ${serverDir} of a server.
func (f Folder) ServerExcess(server string) *Excess {
	known := f.store.tracker.standing(f.owner, config.ServerDir(f.store.dir, f.owner, server))
	return f.store.excess(known, fmt.Sprintf("the folder in which server %q keeps your data", server),
		fmt.Sprintf("use one of its tools that delete, or erase all of that data with DELETE /servers/%s/data", server))
}

func (s *Store) excess(known standing, folder, wayOut string) *Excess {
	if s.bounds.allow(known.usage) {
		return nil
	}
	slack := bounds{s.bounds.bytes / 10, s.bounds.entries / 10}
	return &Excess{
		Err:       fault.New(fault.TooLarge, "%s is over %s: %s", folder, s.bounds.passedBy(known.usage), wayOut),
		IsGrowing: !slack.allow(known.usage.minus(known.whenOver)),
	}
}

// Refresh measures the folder, unless that has only just been done. It finds what no call here has led to, such as another node's changes.
func (f Folder) Refresh(ctx context.Context) {
	_ = f.refresh(ctx, restPerEntry) // after a failure, the last measurement stands
}

// RefreshServers is Refresh for the owner's ${serverDir}s.
func (f Folder) RefreshServers(ctx context.Context) { f.measureServers(ctx, restPerEntry) }

// Sizes walks an owner's folders, and returns the bytes of their own and of all their ${serverDir}s.
func (f Folder) Sizes(ctx context.Context) (own, servers int64, _ error) {
	inOwn, err := f.measure(ctx, f.dir)
	if err != nil {
		return 0, 0, err
	}
	inServers, err := f.measure(ctx, config.ServerDirs(f.store.dir, f.owner))
	return inOwn.bytes, inServers.bytes, err
}

// Remeasure measures all of the owner's folders now.
func (f Folder) Remeasure(ctx context.Context) { f.store.measureAll(ctx, f.owner) }

// Forget drops what is known of an owner whose folders have been removed.
func (s *Store) Forget(owner string) { s.tracker.forget(owner) }

// Close ends the measuring and the watching.
func (s *Store) Close() {
	s.tracker.close()
	s.watcher.Close()
}

package load

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestExposureNeedsATokenOrConsent(t *testing.T) {
	for _, args := range []string{
		"", "--host ::1", "--host localhost", "--host 0.0.0.0 --no-auth",
		"--host 0.0.0.0 --admin-token t", "--cors-origins * --auth-token t",
	} {
		equal(t, mustLoad(t, strings.Fields(args)...).CheckExposure(), nil)
	}
	for _, args := range []string{"--host 0.0.0.0", "--host ::", "--host localhost.test", "--cors-origins *", "--auth-token t --no-auth"} {
		refused(t, mustLoad(t, strings.Fields(args)...).CheckExposure(), "--no-auth", strings.Fields(args)[0])
	}
}

func TestReloadNamesWhatNeedsARestart(t *testing.T) {
	const live = "auth: {token: b}\ncallTimeout: 1s\nscope: user\nallowedHosts: [a]\nstateDir: /s\n"
	running := loadYAML(t, "auth: {token: a}\nstateDir: /s")
	reloaded, keys, err := Reload(running, loadYAML(t, live+"port: 1\nmaxResult: 1KiB\nlog: {level: debug, format: json}"))
	equal(t, []any{keys, err}, []any{[]string{"port", "maxResult", "log.format"}, nil})
	want := loadYAML(t, live+"log: {level: debug}")
	want.Files = reloaded.Files
	equal(t, reloaded, want)
}

func TestReloadNeverOpensTheBridge(t *testing.T) {
	_, _, err := Reload(loadYAML(t, "auth: {token: a}"), loadYAML(t, "auth: {keys: true}"))
	refused(t, err, "auth off")
	_, _, err = Reload(mustLoad(t), loadYAML(t, "auth: {keys: true}"))
	refused(t, err, "only a restart turns on keys")
	_, _, err = Reload(loadYAML(t, "auth: {token: a}"), loadYAML(t, "auth: {none: true}"))
	refused(t, err, "auth off")
	_, _, err = Reload(mustLoad(t), loadYAML(t, "corsOrigins: ['*']\nauth: {none: true}"))
	refused(t, err, "--cors-origins")
}

func TestReloadKeepsServersWhenNothingChangedOrTheFileIsHalfSaved(t *testing.T) {
	dir := t.TempDir()
	path := write(dir, "b.yaml", "servers: {a: {command: x, env: {A: 1, B: 2, C: 3, D: 4}}}")
	running := mustLoad(t, "--config", path)
	equal(t, mustLoad(t, "--config", path), running)
	_, _, err := Reload(running, mustLoad(t, "--config", write(dir, "b.yaml", "")))
	refused(t, err, "b.yaml", "empty")
}

func TestWatchReportsEachWayOfSavingOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path, other := write(dir, "b.yaml", "0"), write(dir, "other.env", "0")
		var calls atomic.Int32
		var onChange atomic.Pointer[func()]
		go func() {
			Watch(t.Context(), func() []string { return []string{path, other}[:min(2, 1+calls.Load())] }, func() {
				calls.Add(1)
				if do := onChange.Swap(nil); do != nil {
					(*do)()
				}
			})
		}()
		synctest.Wait()
		expect := func(what string, want int32, save func()) {
			before := calls.Load()
			save()
			time.Sleep(5*time.Second + time.Millisecond) // The clock is synctest's.
			if got := calls.Load() - before; got != want {
				t.Errorf("%s: %d reports, want %d", what, got, want)
			}
		}
		expect("same content", 0, func() { write(dir, "b.yaml", "0") })
		expect("a file not listed", 0, func() { write(dir, "other.env", "1") })
		expect("a burst", 1, func() {
			for n := range 10 {
				write(dir, "b.yaml", strings.Repeat("x", n))
				time.Sleep(90 * time.Millisecond)
			}
		})
		expect("a newly listed file", 1, func() { write(dir, "other.env", "2") })
		expect("rename", 1, func() { must(os.Rename(write(dir, "tmp", "2"), path)) })
		expect("delete, then create", 1, func() {
			must(os.Remove(path))
			time.Sleep(time.Second)
			write(dir, "b.yaml", "3")
		})
		expect("delete", 1, func() { must(os.Remove(path)) })
		expect("symlink", 1, func() {
			write(dir, "v1/b.yaml", "4")
			must(os.Symlink("v1", filepath.Join(dir, "..data")))
			must(os.Symlink("..data/b.yaml", path))
		})
		expect("the symlink's target", 1, func() { write(dir, "v1/b.yaml", "5") })
		expect("ConfigMap swap", 1, func() {
			write(dir, "v2/b.yaml", "6")
			must(os.Symlink("v2", filepath.Join(dir, "..data_tmp")))
			must(os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		})
		expect("an edit during the reload", 2, func() {
			onChange.Store(new(func() { write(dir, "b.yaml", "8") }))
			write(dir, "b.yaml", "7")
		})
	})
}

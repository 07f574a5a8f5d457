package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

var (
	plainBinary = builtOnce("cmd/bridge", false)
	raceBinary  = builtOnce("cmd/bridge", true)
	faultBinary = builtOnce("e2e/faultserver", false)
	watchOnce   sync.Once
)

func builtOnce(pkg string, race bool) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		watchOnce.Do(watchSources)
		return build(pkg, race)
	})
}

// Binary is the bridge, built once per run, with the race detector when the tests have it.
// E2E_BINARY names a ready one to test instead, such as a release's.
func Binary(t testing.TB) string {
	t.Helper()
	return bridgeBinary(t, raceEnabled())
}

func bridgeBinary(t testing.TB, race bool) string {
	t.Helper()
	if path := os.Getenv("E2E_BINARY"); path != "" {
		return path
	}
	binary := plainBinary
	if race {
		binary = raceBinary
	}
	path, err := binary()
	Check(t, err)
	return path
}

// FaultServer is the program in e2e/faultserver, built once per run.
func FaultServer(t testing.TB) string {
	t.Helper()
	path, err := faultBinary()
	Check(t, err)
	return path
}

// Root is an absolute path inside the repository.
func Root(parts ...string) string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return filepath.Join(append([]string{dir}, parts...)...)
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(pkg string, race bool) (string, error) {
	if run.dir == "" {
		return "", errors.New("call harness.Main from this package's TestMain")
	}
	path := filepath.Join(run.dir, fmt.Sprint("race-", race), filepath.Base(pkg))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// Stack traces do not need the debugger's tables, which take much of the time to link.
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-w", "-o", path)
	cmd.Dir = Root()
	if race {
		// The Makefile's RACE has the same flags, so that nothing is compiled twice.
		cmd.Args = append(cmd.Args, "-race", "-gcflags=modernc.org/...=-d=checkptr=0")
	} else {
		// A release and the Makefile build in this way, so all share one set of compiled packages.
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	cmd.Args = append(cmd.Args, "./"+pkg)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// watchSources opens the source folders, so that go test sees that a result depends on them.
// The tests import none of the bridge, and would otherwise pass from the cache after it changed.
func watchSources() {
	_ = filepath.WalkDir(Root(), func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (d.Name() == "node_modules" || d.Name()[0] == '.') {
			return filepath.SkipDir
		}
		return nil
	})
}

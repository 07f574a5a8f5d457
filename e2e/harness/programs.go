package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips a test that lacks something. Under CI, which installs everything, it fails it.
func Missing(t testing.TB, what, remedy string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing: %s", what, remedy)
	}
	t.Skipf("%s is missing: %s", what, remedy)
}

// Program finds a system program, such as nginx or chromium, under any of its names.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		for _, candidate := range []string{name, "/usr/sbin/" + name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	Missing(t, names[0], "install it with your system's package manager")
	return ""
}

// Installed is a file that `make tools` installs, given by its path in the repository.
func Installed(t testing.TB, path string) string {
	t.Helper()
	full := Root(filepath.FromSlash(path))
	if _, err := os.Stat(full); err != nil {
		Missing(t, path, "run `make test`, which installs it")
	}
	return full
}

// Node is the pinned Node 22.
func Node(t testing.TB) string {
	t.Helper()
	return Installed(t, "e2e/tools/node_modules/.bin/node")
}

// NPM is the command line of a program from e2e/tools/package.json, run by the pinned Node.
func NPM(t testing.TB, bin string, args ...string) []string {
	t.Helper()
	return append([]string{Node(t), Installed(t, "e2e/tools/node_modules/.bin/"+bin)}, args...)
}

// Script is the command line of a script in e2e/tools, run by the pinned Node.
func Script(t testing.TB, name string, args ...string) []string {
	t.Helper()
	return append([]string{Node(t), Root("e2e", "tools", name)}, args...)
}

// Python is the command line of a program from e2e/tools/requirements.txt, or of "python" itself.
func Python(t testing.TB, bin string, args ...string) []string {
	t.Helper()
	return append([]string{Installed(t, ".tools/venv/bin/"+bin)}, args...)
}

// Fixture is the command line of the Go SDK's conformance server, "v1.8.0" or "v1.6.1".
func Fixture(t testing.TB, version string) []string {
	t.Helper()
	return []string{Installed(t, ".tools/fixture-"+version+"/everything-server")}
}

// Fault is the command line of the fault server.
func Fault(t testing.TB, flags ...string) []string {
	t.Helper()
	return append([]string{FaultServer(t)}, flags...)
}

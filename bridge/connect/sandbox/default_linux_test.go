package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mcpbridge/bridge/config"
)

// host has a project in which the bridge keeps its files, and the folders of two users.
func host(t testing.TB) (string, *config.Settings) {
	root := tree(t, map[string]string{
		"home/.ssh/id": "", "home/docs/a.txt": "",
		"project/bridge.yaml": "", "project/bridge.yaml~": "", "project/.env": "", "project/notes/a.txt": "", "project/state/bridge.db": "",
		"project/state/users/ann/a": "", "project/state/users/bob/b": "", "project/state/users/.servers/ann/s/a": "",
		"project/state/users/.servers/ann/other/a": "", "project/state/users/ann/out": "->ROOT/home/.ssh",
		"app/package.json": "", "app/server.js": "", "app/lib/util.js": "", "app/secrets.txt": "", "app/node_modules/x/index.js": "",
		"app/.env": "", "project/package.json": "", "project/tool.js": "", "db/alone/.gitkeep": "",
		"uv/pyproject.toml": "", "uv/server.py": "", "uv/.venv/pyvenv.cfg": "", "uv/data/a": "", "unsynced/pyproject.toml": "",
		"db/alone/a.db": "", "db/mixed/a.db": "", "db/mixed/other.txt": "", "team/planted": "->ROOT/home/.ssh",
		"project/statements/a": "", "project/state.old/a": "", "team/script": "->ROOT/app/server.js",
	})
	return root, &config.Settings{
		Files:    []string{root + "/project/bridge.yaml", root + "/project/.env"},
		StateDir: root + "/project/state", UsersDir: root + "/project/state/users",
	}
}

func annsServer(settings *config.Settings, named ...string) *config.Server {
	server := &config.Server{Confined: true, UserDir: settings.UsersDir + "/ann", ServerDir: settings.UsersDir + "/.servers/ann/s"}
	for _, path := range named {
		server.Named = append(server.Named, config.NamedPath{Path: path})
	}
	settings.Servers = []config.Server{*server}
	return server
}

func TestADefaultPolicyGrantsWhatTheEntryNamesAndNothingPrivate(t *testing.T) {
	root, settings := host(t)
	t.Setenv("HOME", root+"/home")
	always := map[string]string{
		"project/state/users/ann/a": "write", "project/state/users/.servers/ann/s/a": "write",
		"project/state/users/bob/b": "", "project/state/users/.servers/ann/other/a": "", "project/state/bridge.db": "",
		"project/bridge.yaml": "", "project/bridge.yaml~": "", "project/.env": "", "home/.ssh/id": "",
	}
	for named, want := range map[string]map[string]string{
		"":                            {"project/notes/a.txt": "", "home/docs/a.txt": ""},
		"project":                     {"project/notes/a.txt": "write", "project/statements/a": "write", "project/state.old/a": ""},
		".":                           {"project/notes/a.txt": "write", "home/docs/a.txt": "", "db/mixed/other.txt": "write"},
		"home/docs":                   {"home/docs/a.txt": "write"},
		"project/state/users/bob":     {},
		"project/state/users/ann/out": {},
		"team team/planted":           {"team/new": "write"},
		"team team/script":            {"app/server.js": "", "app/lib/util.js": ""},
		"app/server.js":               {"app/server.js": "read", "app/lib/util.js": "read", "app/secrets.txt": "read"},
		"project/tool.js":             {"project/tool.js": "read", "project/notes/a.txt": ""},
		"app app/server.js": {"app/server.js": "read", "app/node_modules/x/index.js": "read", "app/secrets.txt": "write",
			"app/.env": "read"},
		"db/alone/a.db": {"db/alone/a.db-journal": "write"},
		"db/alone/a":    {"db/alone/a/made": "write"},
		"db/mixed/a.db": {"db/mixed/a.db": "write", "db/mixed/other.txt": ""},
	} {
		var paths []string
		for name := range strings.FieldsSeq(named) {
			paths = append(paths, filepath.Join(root, name))
		}
		p := planByDefault(exec.Command("/bin/sh"), annsServer(settings, paths...), settings)
		for _, cases := range []map[string]string{always, want} {
			for name, access := range cases {
				if got := p.accessTo(filepath.Join(root, name)); got != access {
					t.Errorf("naming %q gives %q to %s, want %q", named, got, name, access)
				}
			}
		}
	}
}

func TestNoLinkCanTakeTheNamedFilesPlaceInTheFolderThatItBrings(t *testing.T) {
	root, settings := host(t)
	p := planByDefault(exec.Command("/bin/sh"), annsServer(settings, root+"/db/alone/a.db"), settings)
	if folder := root + "/db/alone"; anyHeld(p.Write, folder) || !anyHeld(p.WriteNoLinks, folder) {
		t.Errorf("it may make links in %q, and only files in %q", p.Write, p.WriteNoLinks)
	}
}

func TestPinDropsThePathsThatHaveBecomeLinks(t *testing.T) {
	root := tree(t, map[string]string{"private/key": "", "db/a.db": "", "db/a.db-wal": "->ROOT/private"})
	p := policy{Write: []string{root + "/db/a.db", root + "/db/a.db-wal", root + "/db/a.db-wal/key", root + "/db/missing"}}
	if err := p.pin(); err != nil {
		t.Fatal(err)
	}
	if got := resolved(p.Write...); !slices.Equal(got, []string{root + "/db/a.db"}) {
		t.Errorf("it grants %q", got)
	}
}

func TestNoServerMayWriteWhatAnotherRuns(t *testing.T) {
	root := tree(t, map[string]string{"all/sh/run.sh": "", "all/sh/lib/a.sh": "", "all/ruby/server.rb": "", "all/notes/a.txt": ""})
	if err := os.Chmod(root+"/all/ruby/server.rb", 0o600); err != nil {
		t.Fatal(err)
	}
	settings := &config.Settings{UsersDir: root + "/users"}
	server := annsServer(settings, root+"/all")
	settings.Servers = append(settings.Servers,
		config.Server{Name: "shell", Command: "/bin/sh", Cwd: root + "/all", Args: []string{"sh/run.sh"}},
		config.Server{Name: "ruby", Command: "/bin/true", Args: []string{root + "/all/ruby/server.rb"}})
	p := planByDefault(exec.Command("/bin/sh"), server, settings)
	wanted := map[string]string{"sh/run.sh": "read", "sh/lib/a.sh": "read", "ruby/server.rb": "read", "notes/a.txt": "write"}
	for name, want := range wanted {
		if got := p.accessTo(filepath.Join(root, "all", name)); got != want {
			t.Errorf("it gets %q to %s, want %q", got, name, want)
		}
	}
}

func (p policy) accessTo(path string) string {
	switch {
	case anyHeld(p.Write, path), anyHeld(p.WriteNoLinks, path):
		return "write"
	case anyHeld(p.Read, path):
		return "read"
	}
	return ""
}

func TestAServerStartsInItsHomeUnlessItNeedsTheWorkingFolder(t *testing.T) {
	root, settings := host(t)
	server := annsServer(settings)
	for relative, want := range map[string]string{"missing": server.ServerDir, "notes": root + "/project"} {
		server.Named = []config.NamedPath{{Path: filepath.Join(root, "project", relative), IsRelative: true}}
		cmd := exec.Command("/bin/sh")
		cmd.Dir = root + "/project"
		planByDefault(cmd, server, settings)
		if cmd.Dir != want {
			t.Errorf("with the argument %s it starts in %s, want %s", relative, cmd.Dir, want)
		}
	}
}

func TestUvRunsAProjectThatItCannotChange(t *testing.T) {
	root, settings := host(t)
	start := func(project string) (*exec.Cmd, policy, error) {
		cmd := exec.Command("/bin/uv", "--directory", project, "run", "server.py")
		p, err := Confinement{Server: annsServer(settings, project), Settings: settings}.plan(cmd)
		return cmd, p, err
	}
	cmd, p, err := start(root + "/uv")
	if err != nil || !slices.Contains(cmd.Env, "UV_NO_SYNC=1") {
		t.Fatalf("it starts with %q: %v", cmd.Env, err)
	}
	wanted := map[string]string{"server.py": "read", "pyproject.toml": "read", ".venv/pyvenv.cfg": "read", "data/a": "write"}
	for name, want := range wanted {
		if got := p.accessTo(filepath.Join(root, "uv", name)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if _, _, err := start(root + "/unsynced"); err == nil || !strings.Contains(err.Error(), "uv sync") {
		t.Errorf("with no environment: %v", err)
	}
}

func TestADatabaseThatCouldTakeNoJournalIsNamedOrRefused(t *testing.T) {
	root, settings := host(t)
	for named, want := range map[string]int{"db/alone/a.db": 0, "db/mixed/a.db": 1, "db/mixed/a.db db/mixed": 0} {
		server := annsServer(settings, strings.Fields(strings.ReplaceAll(named, "db/", root+"/db/"))...)
		if got := ReachOf(server).Cramped(); len(got) != want {
			t.Errorf("%s: got %q", named, got)
		}
	}
	_, err := Confinement{Server: annsServer(settings, root+"/db/mixed/new.db"), Settings: settings}.plan(exec.Command("/bin/sh"))
	if err == nil || !strings.Contains(err.Error(), "a folder of its own") {
		t.Errorf("a new database: %v", err)
	}
}

func TestAKernelWithoutLandlockIsToldHowToOptOut(t *testing.T) {
	if err := checkFileRules(0, syscall.ENOSYS); err == nil || !strings.Contains(err.Error(), "sandbox: false") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkDefaultPolicy(b *testing.B) {
	root, settings := host(b)
	server := annsServer(settings, root+"/project")
	for b.Loop() {
		planByDefault(exec.Command("/bin/sh"), server, settings)
	}
}

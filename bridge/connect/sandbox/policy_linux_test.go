package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mcpbridge/bridge/config"
)

// tree makes files, and links where the content starts with "->". ROOT stands for their folder.
func tree(t testing.TB, files map[string]string) string {
	t.Helper()
	root, _ := follow(t.TempDir())
	for name, content := range files {
		path, content := filepath.Join(root, name), strings.ReplaceAll(content, "ROOT", root)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if to, isLink := strings.CutPrefix(content, "->"); err == nil && isLink {
			err = os.Symlink(to, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o700)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestOnlyTheInstallationIsInferred(t *testing.T) {
	root := tree(t, map[string]string{
		"home/.ssh/id": "", "home/bin/tool": "->../venv/bin/tool", "home/venv/bin/tool": "#!ROOT/home/venv/bin/python\n",
		"home/venv/pyvenv.cfg": "", "home/venv/.env": "",
		"home/venv/bin/python": "->ROOT/home/py/bin/python3", "home/venv/lib64": "->ROOT/home",
		"home/venv/lib/a.py": "", "home/venv/lib/bridge.yaml": "", "home/venv/lib/bridge.yaml~": "", "home/venv/lib/link": "->bridge.yaml",
		"home/py/bin/python3": "", "home/py/lib/os.py": "", "data.py": "", "out/planted": "->ROOT/home/.ssh/id",
	})
	t.Setenv("HOME", root+"/home")
	hidden := PrivatePaths(&config.Settings{Files: []string{root + "/home/venv/lib/bridge.yaml"}}, &config.Server{})
	server := &config.Server{Sandbox: &config.Sandbox{Write: []string{root + "/out"}}}
	for command, want := range map[string]map[string]bool{
		"home/bin/tool": {
			"home/venv/bin/tool": true, "home/venv/lib/a.py": true, "home/py/lib/os.py": true, "home/.ssh/id": false, "data.py": false,
			"home/venv/.env": false, "home/venv/lib/bridge.yaml": false, "home/venv/lib/bridge.yaml~": false, "home/venv/lib/link": false,
		},
		"out/planted": {"home/.ssh/id": false},
	} {
		p, err := plan(exec.Command(filepath.Join(root, command), root+"/data.py"), server, hidden)
		if err != nil {
			t.Fatal(err)
		}
		for path, readable := range want {
			if anyHeld(p.Read, filepath.Join(root, path)) != readable {
				t.Errorf("%s may read %s: want %t", command, path, readable)
			}
		}
	}
}

func TestGrantsThatReachTheBridgeAreRefused(t *testing.T) {
	root := tree(t, map[string]string{
		"etc/bridge.yaml": "", "links/bridge.yaml": "->../etc/bridge.yaml", "alias": "->etc", "state/keys": "",
		"log/other": "", "tls/key": "", "pins/pins.json": "", "out/link": "->/usr", "modules/m.wasm": "",
	})
	at := func(name string) []string { return []string{filepath.Join(root, name)} }
	hidden := PrivatePaths(&config.Settings{
		Files: at("links/bridge.yaml"), StateDir: root + "/state", Pins: root + "/pins/pins.json",
		Audit: config.Audit{Path: root + "/log/not-yet-made"}, TLS: config.TLS{Key: root + "/tls/key"},
		Servers: []config.Server{{Wasm: root + "/modules/m.wasm"}},
	}, &config.Server{})
	self, _ := os.Executable()
	for _, c := range []struct {
		want   string
		grants config.Sandbox
	}{
		{"bridge's settings", config.Sandbox{Read: at("alias")}},
		{"bridge's settings", config.Sandbox{Write: at("links")}},
		{"bridge's state folder", config.Sandbox{Read: at("state/keys")}},
		{"bridge's ledger", config.Sandbox{Read: at("log")}},
		{"bridge's TLS key", config.Sandbox{Read: at("tls")}},
		{"bridge's pins", config.Sandbox{Read: at("pins")}},
		{"bridge's process", config.Sandbox{Read: []string{"/proc"}}},
		{"bridge's program", config.Sandbox{Write: []string{self}}},
		{"bridge's module", config.Sandbox{Write: at("modules")}},
		{"may rewrite", config.Sandbox{Write: at("out"), Read: at("out/link")}},
		{"no such file", config.Sandbox{Read: at("missing")}},
	} {
		_, err := plan(exec.Command("/bin/sh"), &config.Server{Sandbox: &c.grants}, hidden)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.grants, err, c.want)
		}
	}
}

func TestKernelThatCannotEnforceIsRefused(t *testing.T) {
	for want, err := range map[string]error{"no Landlock": enforceable(0, syscall.ENOSYS), "cannot restrict TCP": enforceable(3, nil)} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheScriptIsFoundPastOptions(t *testing.T) {
	root := tree(t, map[string]string{"s.py": "", "s.js": "", "s.ts": "", "s.sh": "", "pre.js": "", "data.js": ""})
	for line, want := range map[string]string{
		"python3 -X utf8 s.py data.js": "s.py", "python3.13 -uW ignore -Xdev s.py": "s.py", "python3 -m pkg data.js": "",
		"node -r x s.js data.js": "s.js", "node --import ./pre.js --env-file data.js s.js": "pre.js s.js",
		"node --require=./pre.js s.js": "pre.js s.js", "node -r": "", "node run data.js": "",
		"bun run s.ts": "s.ts", "bun --smol run s.ts": "s.ts", "bash -euo pipefail s.sh": "s.sh", "cat data.js": "",
	} {
		words, found := strings.Fields(line), installation{dir: root}
		found.addCommand(filepath.Join(root, words[0]), words[1:])
		if got := strings.ReplaceAll(strings.Join(found.programs, " "), root+"/", ""); got != want {
			t.Errorf("%s: found %q, want %q", line, got, want)
		}
	}
}

//go:build unix

package packages

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpbridge/bridge/config"
)

func serverOf(t *testing.T, command string) *config.Server {
	words := strings.Fields(strings.ReplaceAll(command, "${userDir}", config.Placeholder("userDir")))
	return &config.Server{Name: "s", Command: words[0], Args: words[1:], Cwd: t.TempDir(), Install: true, Scope: config.ScopeUser}
}

func settingsOf(servers ...*config.Server) *config.Settings {
	settings := &config.Settings{StateDir: "state"}
	for _, server := range servers {
		settings.Servers = append(settings.Servers, *server)
	}
	return settings
}

func lineOf(server *config.Server) *Line { return LineOf(settingsOf(server), server) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func TestLineOfReadsTheUsualForms(t *testing.T) {
	for command, want := range map[string]string{ // the packages, the program, the options, Python and the server's arguments
		"npx -y @s/p /data":                        "[@s/p]  []  [/data]",
		"/opt/bin/npx --yes p@1.2.3 -y --port 1":   "[p@1.2.3]  []  [-y --port 1]",
		"npx -q -- p@latest -- x":                  "[p@latest]  []  [-- x]",
		"npx -p a@^1 --package=@s/b run x":         "[a@^1 @s/b] run []  [x]",
		"npx --registry http://r.test p":           "[p]  [--registry=http://r.test]  []",
		"npm exec --yes -- p --flag":               "[p]  []  [--flag]",
		"npm x p -- --flag":                        "[p]  []  [--flag]",
		"npm exec --package=p run x":               "[p] run []  [x]",
		"uvx p --from x":                           "[p] p []  [--from x]",
		"uvx p@1.2 x":                              "[p==1.2] p []  [x]",
		"uvx a.b-c@latest":                         "[a.b-c] a.b-c []  []",
		"uvx p[x,y]>=1,<2":                         "[p[x,y]>=1,<2] p []  []",
		"uv tool run -q --from=p[x]@2 -p 3.12 run": "[p[x]==2] run [] 3.12 []",
		"uvx --with a[x,y],b>1,<2 -w c p":          "[p a[x,y] b>1,<2 c] p []  []",
		"uvx --index http://r.test p":              "[p] p [--index http://r.test]  []",
		"uvx --from git+https://h.test/r@main run": "[git+https://h.test/r@main] run []  []",
		"uvx --from p==1 python -m p":              "[p==1] python []  [-m p]",
	} {
		server := serverOf(t, command)
		line := lineOf(server)
		if line == nil {
			t.Errorf("%s is not understood", command)
			continue
		}
		got := fmt.Sprintf("%v %s %v %s %v", line.specs, line.program, line.options, line.python, server.Args[line.firstArg:])
		if got != want {
			t.Errorf("%s gives %s, want %s", command, got, want)
		}
	}
}

func TestLineOfLeavesOtherLinesToTheirLauncher(t *testing.T) {
	for _, command := range []string{
		"node p", "npx", "npx -y", "npx -p", "npx -p a", "npx -c p", "npx --no-install p", "npx --offline p", "npx .", "npx ./p", "npx a/b",
		"npx github:a/b", "npx p.tgz", "npx a@npm:b", "npx a@file:b", "npx ${userDir}", "npx --registry ${userDir} p", "npx -p a ./run",
		"npm run p", "npm exec p --flag", "npm exec -p a run", "uv run p", "uv tool install p", "uvx", "uvx --from", "uvx python@3.12 x.py",
		"uvx --from . run", "uvx --from p.whl run", "uvx --with-editable . p", "uvx --env-file e p", "uvx --index wheels p",
		"uvx --from git+ssh://h.test/r run", "uvx git+https://h.test/r", "uvx -p ./python p", "uvx --with ${userDir} p",
	} {
		if line := lineOf(serverOf(t, command)); line != nil {
			t.Errorf("%s is taken for %+v", command, line)
		}
	}
}

func TestLineOfGoesByTheServersSettings(t *testing.T) {
	byCaller := config.Placeholder("header:X")
	for name, c := range map[string]struct {
		change      func(*config.Server)
		isInstalled bool
	}{
		"shared":              {func(s *config.Server) { s.Scope = config.ScopeShared }, false},
		"shared and confined": {func(s *config.Server) { s.Scope, s.Confined = config.ScopeShared, true }, true},
		"shared in a sandbox": {func(s *config.Server) { s.Scope, s.Sandbox = config.ScopeShared, &config.Sandbox{} }, true},
		"opted out":           {func(s *config.Server) { s.Install = false }, false},
		"a caller's key":      {func(s *config.Server) { s.Env = map[string]string{"KEY": byCaller} }, true},
		"a caller's registry": {func(s *config.Server) { s.Env = map[string]string{"npm_config_registry": byCaller} }, false},
	} {
		server := serverOf(t, "npx -y p ${userDir}")
		c.change(server)
		if isInstalled := lineOf(server) != nil; isInstalled != c.isInstalled {
			t.Errorf("%s: installed is %v", name, isInstalled)
		}
	}
}

func TestLineOfLeavesAProjectsCopyToNpxUnlessAServerCanWriteIt(t *testing.T) {
	server := serverOf(t, "npx -y p")
	write(t, server.Cwd+"/node_modules/p/package.json", "{}")
	if lineOf(server) != nil {
		t.Error("the project's copy is passed over")
	}
	writer := &config.Server{Confined: true, Named: []config.NamedPath{{Path: server.Cwd}}}
	if LineOf(settingsOf(server, writer), server) == nil {
		t.Error("a copy that a server can write would run")
	}
}

func TestLineIsPinnedOnlyByExactVersions(t *testing.T) {
	for command, want := range map[string]bool{
		"npx @s/p@1.2.3": true, "npx p@1.2.3-rc.1": true, "npx p@1.2": false, "npx p@^1.2.3": false, "npx @s/p": false,
		"uvx p@1.2": true, "uvx p[x]==1": true, "uvx p==1.*": false, "uvx p@latest": false, "uvx --with q p==1": false,
		"uvx --from git+https://h.test/r@main p": false, "uvx --from git+https://h.test/r@" + strings.Repeat("a", 40) + " p": true,
	} {
		if lineOf(serverOf(t, command)).isPinned() != want {
			t.Errorf("%s: pinned is not %v", command, want)
		}
	}
}

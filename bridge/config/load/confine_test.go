package load

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"mcpbridge/bridge/config"
)

const withIdentities = "auth: {keys: true}\nusersDir: /users\n"

func TestCommandsAreConfinedWhenCallersHaveIdentities(t *testing.T) {
	const servers = `servers:
  own: {command: x}
  shared: {command: x, scope: shared}
  asked: {command: x, sandbox: true}
  out: {command: x, sandbox: false}
  strict: {command: x, sandbox: {}}
  remote: {url: "https://example.com/mcp"}
`
	for auth, want := range map[string]string{withIdentities: "own shared asked", "auth: {token: 0123456789abcdef0123}\n": "asked"} {
		var confined []string
		for _, server := range loadYAML(t, auth+servers).Servers {
			if server.Confined {
				confined = append(confined, server.Name)
			}
		}
		equal(t, strings.Join(confined, " "), want)
	}
}

func TestAServerThatNeedsTheHostSaysHowToOptOut(t *testing.T) {
	s := loadYAML(t, withIdentities+"servers: {a: {command: /usr/bin/docker, args: [run]}, b: {command: docker, sandbox: false}}")
	mentions(t, named(t, s, "a").Error, "docker", "sandbox: false")
	equal(t, named(t, s, "b").Error, "")
}

func TestOnlyWhatAnEntryItselfSaysIsNamed(t *testing.T) {
	t.Setenv("INHERITED", "/inherited")
	s := loadYAML(t, withIdentities+`servers:
  a:
    command: x
    cwd: /work
    args: [/arg, --flag=/joined, -v, sub, "sqlite:////db/a.db", "https://example.com/x", "${userDir}/x", "~x"]
    env: {FILE: /env, MODE: test, TEAM: "/teams/${claim:team}", PYTHONPATH: "/one:/two"}
    env_vars: [INHERITED]
    roots: [/root-dir]
`)
	var paths []string
	for _, path := range named(t, s, "a").Named {
		paths = append(paths, path.Path)
	}
	equal(t, paths, []string{"/work", "/arg", "/joined", "/work/sub", "/db/a.db", "/work/~x", "/root-dir", "/env", "/one", "/two"})
}

func TestServerDirIsApartForEachUserAndServerAndOutsideTheUsersFolder(t *testing.T) {
	s := loadYAML(t, withIdentities+`servers:
  a: {command: x}
  A: {command: x}
  shared: {command: x, scope: shared, args: ["${serverDir}"]}
`)
	launch := func(server, owner string) *config.Server {
		values, err := named(t, s, server).ValuesFor(config.User{Principal: owner, Owner: owner})
		must(err)
		return named(t, s, server).With(values)
	}
	seen := map[string]bool{}
	for _, server := range []*config.Server{launch("a", "ann"), launch("a", "bob"), launch("A", "ann"), launch("shared", "ann")} {
		seen[strings.ToLower(server.ServerDir)] = true
		equal(t, strings.HasPrefix(server.ServerDir, config.UserDir("/users", "ann")), false)
	}
	equal(t, len(seen), 4)
	equal(t, launch("a", "ann").ServerDir, filepath.Join(config.ServerDirs("/users", "ann"), "a"))
	equal(t, launch("shared", "bob").Args, []string{"/users/.shared/shared"})
	equal(t, launch("shared", "bob").UserDir, "")
}

func TestANewSecretInANamedFolderChangesTheServerThatNamesIt(t *testing.T) {
	const servers = withIdentities + "servers:\n  a: {command: x, args: [.]}\n  b: {command: x}\n"
	dir := t.TempDir()
	write(dir, "secret", "hunter2")
	before := mustLoad(t, "--config", write(dir, "bridge.yaml", servers))
	after := mustLoad(t, "--config", write(dir, "bridge.yaml", servers+`  c: {command: x, env: {KEY: "${file:secret}"}}`))
	for name, isSame := range map[string]bool{"a": false, "b": true} {
		equal(t, reflect.DeepEqual(named(t, before, name), named(t, after, name)), isSame)
	}
}

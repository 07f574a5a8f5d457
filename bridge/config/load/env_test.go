package load

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpbridge/bridge/config"
)

func TestWhatAChildInherits(t *testing.T) {
	for name, value := range map[string]string{
		"OTHER_SECRET": "x", "UV_INDEX": "i", "npm_config_cache": "c", "BRIDGE_INPUT_A": "b",
		"MINE": "a-long-bridge-token", "PIP_COPY": "url?t=a-long-bridge-token",
	} {
		t.Setenv(name, value)
	}
	s := loadYAML(t, `
auth: {token: "${MINE}"}
servers:
  plain: {command: x, env: {UV_INDEX: null}, env_vars: [MINE, BRIDGE_INPUT_A, MISSING]}
  all: {command: x, inheritEnv: true}`, "--", "cmdline")
	for name, want := range map[string][]string{
		"plain":   {"PATH", "npm_config_cache"},
		"all":     {"PATH", "npm_config_cache", "UV_INDEX", "OTHER_SECRET"},
		"cmdline": {"PATH", "npm_config_cache", "UV_INDEX", "OTHER_SECRET"},
	} {
		environ := "\n" + strings.Join(named(t, s, name).Environ(), "\n")
		variables := []string{"PATH", "npm_config_cache", "UV_INDEX", "OTHER_SECRET", "MINE", "PIP_COPY", "BRIDGE_INPUT_A", "MISSING"}
		equal(t, slices.DeleteFunc(variables,
			func(variable string) bool { return !strings.Contains(environ, "\n"+variable+"=") }), want)
	}
}

func TestEnvironLayersAndIsNeverNil(t *testing.T) {
	s := config.Server{Inherited: []string{"A=1", "B=1", "C=1=1"}, Env: map[string]string{"A": "2", "B": "2"}}
	equal(t, s.Environ(), []string{"A=2", "B=2", "C=1=1"})
	equal(t, new(config.Server).Environ(), []string{})
}

func TestEnvFileValuesStayAsWritten(t *testing.T) {
	dir := t.TempDir()
	write(dir, ".env", "\ufeff# note\r\nexport A=pa$1WORD\r\nB=\"C:\\Users\\me\"\r\nC=\"x\\ny\" # two lines\r\n"+
		"D=file\r\nBRIDGE_AUTH_TOKEN=t\r\n")
	path := write(dir, "b.yaml", "servers: {a: {command: x, envFile: .env, env: {D: own}}}")
	equal(t, mustLoad(t, "--config", path).Servers[0].Env, map[string]string{"A": "pa$1WORD", "B": `C:\Users\me`, "C": "x\ny", "D": "own"})
	write(dir, ".env", "A hunter2\n")
	problem := mustLoad(t, "--config", path).Servers[0].Error
	mentions(t, problem, "NAME=value")
	equal(t, strings.Contains(problem, "hunter2"), false)
}

func TestPerUserValuesAreFilledLater(t *testing.T) {
	t.Setenv("SLY", "${header:Cookie}")
	t.Setenv("HALF", "$")
	const text = `servers: {a: {command: x, scope: user, env: {U: "${SLY}/${principal}:${header:X-Team}", V: "${HALF}{principal}"}}}`
	a := named(t, loadYAML(t, text), "a")
	equal(t, a.PerUser(), true)
	values, err := a.ValuesFor(config.User{Principal: "${HOME}", Header: http.Header{"X-Team": {"<X-Team>"}}})
	must(err)
	equal(t, a.With(values).Env, map[string]string{"U": "${header:Cookie}/${HOME}:<X-Team>", "V": "${principal}"})
	equal(t, []bool{slices.Contains(a.With(values).Secrets, "<X-Team>"), slices.Contains(a.With(values).Secrets, "${HOME}")},
		[]bool{true, false})
	_, err = a.ValuesFor(config.User{Principal: "me"})
	refused(t, err, "X-Team")
}

func TestReportMasksSecretsAndKeepsTheRest(t *testing.T) {
	t.Setenv("MY_TOKEN", "from-variable")
	t.Setenv("BRIDGE_INPUT_WHO", "from-input")
	t.Setenv("ZONE", "eu")
	cases := [][2]string{
		{"x${MY_TOKEN}", "x***"}, {"${input:who}", "***"}, {"${ZONE}", "eu"}, {"${NO_SUCH_KEY:-fallback}", "***"},
		{"postgres://me:p@ss1@db:5432/app", "postgres://me:***@db:5432/app"},
		{"redis://:sl/ash@db", "redis://:***@db"},
		{"--api-key", "--api-key"}, {"hunter2", "***"}, {"--password=two words", "--password=***"},
		{"Authorization: Bearer abc", "Authorization: ***"}, {`{"apiKey":"j1","n":1}`, `{"apiKey":"***","n":1}`},
		{"Server=db;Password=q1;Port=5", "Server=db;Password=***;Port=5"},
		{"--max-tokens", "--max-tokens"}, {"100", "100"}, {"http://db:8080/@me", "http://db:8080/@me"}, {"pkg@1.0", "pkg@1.0"},
		{"pg://u:p@pg/app", "pg://u:***@pg/app"},
	}
	var args, want []string
	for _, c := range cases {
		args, want = append(args, c[0]), append(want, c[1])
	}
	list, err := json.Marshal(args)
	must(err)
	s := loadYAML(t, "servers:\n  a: {command: x, env: {PORT: 100}, args: "+string(list)+"}\n"+
		"  b: {url: 'https://u:pw1@a.test/mcp?api_key=k2&zone=eu', headers: {Authorization: Bearer t3}}")
	a, b := named(t, s, "a").Report(), named(t, s, "b").Report()
	equal(t, a.Args, want)
	equal(t, a.Env, map[string]string{"PORT": "***"})
	equal(t, b.URL, "https://u:***@a.test/mcp?api_key=***&zone=eu")
	equal(t, b.Headers, map[string]string{"Authorization": "***"})
	equal(t, named(t, s, "b").Secrets, []string{"Bearer t3", "pw1", "k2", "t3"})
}

func TestReportLooksForTheCommandOnTheChildsPath(t *testing.T) {
	self, err := os.Executable()
	must(err)
	s := config.Server{Command: filepath.Base(self), Env: map[string]string{"PATH": filepath.Dir(self)}}
	equal(t, s.Report().Error, "")
	s.Cwd = filepath.Join(t.TempDir(), "gone")
	mentions(t, s.Report().Error, "cwd", "gone")
	s = config.Server{Command: "npx -y pkg"}
	mentions(t, s.Report().Error, "not found", "args")
	s.Disabled = true
	equal(t, s.Report().Error, "")
}

func TestPathsAndVersionsAreNotSecrets(t *testing.T) {
	for pair, isSecret := range map[string]bool{
		"DB=/var/lib/app/notes.db": false, "MEMORY_FILE_PATH=memory.jsonl": false, "DATA_DIR=storage": false, `OUT=C:\Users\me`: false,
		"KEY_FILE=/etc/app/key.pem": false, "GOOGLE_APPLICATION_CREDENTIALS=./sa.json": false, "SDK=v1.22.3": false,
		"API_VERSION=2024-10-21": false, "API_KEY=/AbCdEfGh123": true, "OTHER=/AbCd+EfGh123=": true, "PASSWORD=1.2.3.4": true,
		"OTHER=ghp_AbCdEfGh123": true, "HOOK_PATH=https://hooks.test/T1/AbCd": true, "KEY_FILE=AbCdEfGh123": true,
	} {
		name, value, _ := strings.Cut(pair, "=")
		s := config.Server{Env: map[string]string{name: value}}
		findSecrets(&s, nil)
		equal(t, []any{pair, slices.Contains(s.Secrets, value)}, []any{pair, isSecret})
	}
}

func TestTheDefaultScopeKeepsCallersWithIdentitiesApart(t *testing.T) {
	const servers = `servers: {a: {command: x}, b: {command: x, replicas: 2}, c: {command: x, scope: shared}, ` +
		`d: {command: x, env: {U: "${principal}"}}}`
	for auth, want := range map[string]string{
		"{}": "shared shared shared user", "{token: t, adminToken: u}": "shared shared shared user",
		"{keys: true}": "user shared shared user",
		"{jwt: {issuer: 'https://i.test', audience: a}}": "user shared shared user",
	} {
		var scopes []string
		for _, server := range loadYAML(t, "auth: "+auth+"\n"+servers).Servers {
			scopes = append(scopes, string(server.Scope))
		}
		equal(t, strings.Join(scopes, " "), want)
	}
	_, _, err := Reload(loadYAML(t, "auth: {token: t, keys: true}"), loadYAML(t, "auth: {token: t}"))
	refused(t, err, "only a restart")
}

package load

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/config"

	"github.com/spf13/pflag"
)

func TestDefaults(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "state")
	usersDir, err := filepath.Abs(filepath.Join("state", "mcp-bridge", "default", "users"))
	must(err)
	equal(t, *mustLoad(t), config.Settings{
		StateDir: filepath.Join("state", "mcp-bridge", "default"), Inspect: config.Inspect{Mode: "off"},
		Audit:      config.Audit{MaxSize: 256 << 20},
		FileLimits: config.FileLimits{MaxSize: 256 << 20, Quota: 1 << 30},
		UsersDir:   usersDir, Startup: "[] []", StateDirIsUnclear: true,
		Redis: config.Redis{Prefix: "mcpbridge:"},
		Registry: config.Registry{
			AutoSync: true, Timeout: 5 * time.Second, Refresh: 5 * time.Minute, Kafka: config.Kafka{Topic: "mcp-tools", SASL: "plain"},
		},
		Host: "127.0.0.1", Port: 7557, KeepCalls: "disk", Start: config.StartEager, Log: config.Log{Level: "info", Format: "text"},
		MaxRetention: 24 * time.Hour, CallTimeout: 5 * time.Minute, MaxCallTime: time.Hour,
		InputTimeout: 5 * time.Minute, DrainTimeout: 30 * time.Second, SessionTimeout: 30 * time.Minute,
		MaxBody: 16 << 20, MaxResult: 64 << 20, MaxInflight: 4096, MaxStreams: 16384, MaxSessions: 10000,
	})
	a := named(t, loadYAML(t, "scope: user\nservers: {a: {command: x}}", "--call-timeout", "7s"), "a")
	equal(t, []any{a.Scope, a.CallTimeout, a.StartTimeout, a.IdleTimeout, a.MaxProcesses, a.Replicas, a.Type},
		[]any{config.ScopeUser, 7 * time.Second, 2 * time.Minute, 10 * time.Minute, 0, 1, "stdio"})
}

func TestFlagBeatsEnvironmentBeatsFile(t *testing.T) {
	const text = "port: 1\nwatch: true\nauth: {token: file}\ncorsOrigins: [https://file.test]"
	view := func(s *config.Settings) []any { return []any{s.Port, s.Watch, s.Auth.Token, s.CORSOrigins} }
	equal(t, view(loadYAML(t, text)), []any{1, true, "file", []string{"https://file.test"}})
	t.Setenv("BRIDGE_PORT", "2")
	t.Setenv("BRIDGE_WATCH", "false")
	t.Setenv("BRIDGE_AUTH_TOKEN", "env\n")
	t.Setenv("BRIDGE_CORS_ORIGINS", "https://a.test, HTTPS://B.test:443/")
	equal(t, view(loadYAML(t, text)), []any{2, false, "env", []string{"https://a.test", "https://b.test"}})
	flags := []string{"--port=0", "--watch", "--auth-token=a,${B}", "--cors-origins=http://c.test:80,*", "--cors-origins=http://[::1]:81"}
	equal(t, view(loadYAML(t, text, flags...)),
		[]any{0, true, "a,${B}", []string{"http://c.test", "*", "http://[::1]:81"}})
}

func TestKeysWithoutFlagsComeFromTheEnvironmentToo(t *testing.T) {
	t.Setenv("BRIDGE_MAX_CALL_TIME", "2h")
	t.Setenv("BRIDGE_ADMIN_TOKEN", "admin")
	t.Setenv("BRIDGE_CONFIG", write(t.TempDir(), "a.yml", "maxStreams: 3"))
	s := mustLoad(t)
	equal(t, []any{s.MaxCallTime, s.Auth.AdminToken, s.MaxStreams}, []any{2 * time.Hour, "admin", 3})
}

func TestALaterFileOverridesOnlyWhatItSets(t *testing.T) {
	s := loadYAML(t, "log: {level: warn, format: json}", "--config", write(t.TempDir(), "b.yaml", "log: {level: DEBUG}"))
	equal(t, s.Log, config.Log{Level: "debug", Format: "json"})
}

func TestAnOverriddenValueNeedsNoVariables(t *testing.T) {
	equal(t, loadYAML(t, "auth:\n  token: ${MISSING}", "--auth-token", "x").Auth.Token, "x")
}

func TestEmptyOriginsDifferFromUnset(t *testing.T) {
	equal(t, mustLoad(t, "--cors-origins", "").CORSOrigins, []string{})
	equal(t, loadYAML(t, "corsOrigins: []").CORSOrigins, []string{})
	t.Setenv("BRIDGE_CORS_ORIGINS", "")
	equal(t, mustLoad(t).CORSOrigins, []string{})
}

func TestValuesGetOneSpelling(t *testing.T) {
	s := loadYAML(t, "port: ${MISSING:-81}\npublicUrl: HTTPS://Tools.test:443/Api/\n"+
		"allowedHosts: [A.test:80, '[::2]:80', '::3']\nmaxBody: 1.5 kb")
	equal(t, []any{s.Port, s.PublicURL, s.AllowedHosts, s.MaxBody},
		[]any{81, "https://tools.test/Api", []string{"a.test", "::2", "::3"}, config.Size(1500)})
	for size, text := range map[config.Size]string{16 << 20: "16MiB", 2e9: "2GB", 1001: "1001B", 0: "0B", 1024: "1KiB"} {
		equal(t, size.String(), text)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	server := func(keys string) string { return "servers:\n  a: {command: x, " + keys + "}" }
	laughs := "a: &a [x,x,x,x,x,x,x,x,x]\n"
	for c := 'b'; c < 'm'; c++ {
		laughs += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 9) + "]\n"
	}
	for _, c := range [][]string{
		{"yaml", "\nprot: 1", "f.yaml:2", "prot", `"port"`},
		{"yaml", "Port: 1", `"port"`},
		{"yaml", "authToken: hunter2", `"auth.token"`},
		{"yaml", "auth: {tokn: hunter2}", "auth.tokn", `"token"`},
		{"yaml", "auth: hunter2", "needs a map"},
		{"yaml", "mcpservers: {}", `"mcpServers"`},
		{"yaml", "callTimeout: 30", "callTimeout", "unit"},
		{"yaml", "maxBody: 16M", "MiB"},
		{"yaml", "maxInflight: 0", "above zero"},
		{"yaml", "port: 70000", "65535"},
		{"yaml", "host: ''", "empty"},
		{"yaml", "host: localhost:80", "--port"},
		{"yaml", "port: 1\nport: 2", "line 2", "duplicate"},
		{"yaml", "port: 1\n---\nport: 2", "second YAML document"},
		{"yaml", "auth:\n  token:", "auth.token", "empty"},
		{"yaml", "auth:\n  token: ${MISSING}", "MISSING"},
		{"yaml", "auth:\n  token: ${MISSING:-}", "empty"},
		{"yaml", "auth: {token: ${X}}", "quote a variable"},
		{"yaml", "auth:\n\ttoken: x", "tabs"},
		{"yaml", "tls: {cert: a}", "--tls-key"},
		{"yaml", "corsOrigins: [app.test]", "not an origin"},
		{"yaml", "corsOrigins: ['https://*.test']", "wildcard"},
		{"yaml", "corsOrigins: [https://a.test/app]", "path"},
		{"yaml", "allowedHosts: [https://a.test]", "scheme"},
		{"yaml", "publicUrl: https://me:hunter2@a.test", "publicUrl"},
		{"yaml", "servers: [a]", "name"},
		{"yaml", "servers: {a: {}}", "command or a url"},
		{"yaml", server("agrs: []"), "servers.a.agrs", `"args"`},
		{"yaml", server("args: hunter2"), "needs a list"},
		{"yaml", server("env: {KEY=hunter2}"), "without ="},
		{"yaml", server("url: http://a.test"), "both"},
		{"yaml", server("type: http"), "does not fit"},
		{"yaml", server("deny: ['a[bc]']"), "only * and ?"},
		{"yaml", server("deny: [a], excludeTools: [b]"), "same as"},
		{"yaml", server("protocol: 2025-01-01"), "2025-11-25"},
		{"yaml", server("scope: global"), "shared, user, session"},
		{"yaml", server("roots: client"), "scope: session"},
		{"yaml", server("roots: [https://a.test]"), "file:///"},
		{"yaml", server("scope: user, replicas: 2"), "scope: shared"},
		{"yaml", server("scope: shared, env: {A: '${principal}'}"), "scope: user"},
		{"yaml", server("scope: user, args: ['${principal}']"), "env values"},
		{"yaml", server("scope: user, env: {A: '${header:x-api-KEY}'}"), "credential"},
		{"yaml", server("scope: user, env: {A: '${header:authorization}'}"), "credential"},
		{"yaml", laughs, "more than"},
		{"yaml", "a: &a [*a]", "deep"},
		{"yaml", "host: caf\xe9", "UTF-8"},
		{"json", `{"servers": {"a": {"command": "x"},` + "\n" + `"a": {"command": "y"}}}`, "line 2", `duplicate key "a"`},
		{"json", `{"servers": {"a": {"env": {"K": hunter2}}}}`, "line 1", "quotes"},
		{"json", `{"servers": {"a": {"env": {"K": "hunter2\U"}}}}`, "backslash"},
		{"json", strings.Repeat("[", 5_000_000), "more than"},
		{"json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "deep"},
		{"toml", "a =\u00a01", "line 1 has a no-break space"},
		{"json", "```json\n{}\n```", "remove the ```"},
		{"toml", "a = 1\na = 2", "already defined"},
		{"toml", "a = \n", "line 1"},
	} {
		t.Run(c[0]+" "+c[2], func(t *testing.T) {
			_, err := tryLoad("--config", write(t.TempDir(), "f."+c[0], c[1]))
			refused(t, err, c[2:]...)
		})
	}
}

func TestBadFlagsAndVariablesAreNamed(t *testing.T) {
	dir := t.TempDir()
	first := write(dir, "a.yaml", "servers: {s: {command: x}}")
	second := write(dir, "b.json", `{"servers": {"s": {"command": "x"}}}`)
	_, err := tryLoad("--config", first, "--config", second)
	refused(t, err, `"s"`, "a.yaml", "b.json")
	_, err = tryLoad("--config", filepath.Join(dir, "none.yaml"))
	refused(t, err, "none.yaml", "cannot be read")
	_, err = tryLoad("--config", "")
	refused(t, err, "--config", "empty")
	_, err = tryLoad("--auth-token", "")
	refused(t, err, "--auth-token", "empty")
	_, err = tryLoad("--call-timeout", "30")
	refused(t, err, "--call-timeout", "unit")
	t.Setenv("BRIDGE_ADMIN_TOKEN", "")
	_, err = tryLoad()
	refused(t, err, "BRIDGE_ADMIN_TOKEN", "empty")
}

func TestRelativePathsStartFromTheFile(t *testing.T) {
	dir := t.TempDir()
	here, err := os.Getwd()
	must(err)
	s := mustLoad(t, "--tls-key", "k.pem", "--config", write(dir, "b.yaml",
		"tls: {cert: c.pem}\n"+
			"servers:\n  a: {command: ./run, cwd: sub, envFile: a.env, roots: ['my docs', 'file:/srv']}\n  b: {command: npx}"))
	equal(t, s.TLS, config.TLS{Cert: filepath.Join(dir, "c.pem"), Key: filepath.Join(here, "k.pem")})
	a, b := named(t, s, "a"), named(t, s, "b")
	equal(t, []string{a.Command, a.Cwd, b.Command, b.Cwd},
		[]string{filepath.Join(dir, "sub", "run"), filepath.Join(dir, "sub"), "npx", dir})
	mentions(t, strings.Join(a.Roots, " "), "file:///", filepath.Base(dir)+"/my%20docs file:///srv")
	mentions(t, a.Error, "a.env")
	equal(t, s.Files, []string{filepath.Join(dir, "b.yaml"), filepath.Join(dir, "a.env")})
}

func TestDemoAndCommandServers(t *testing.T) {
	self, err := os.Executable()
	must(err)
	s := mustLoad(t, "--demo", "--", "demo", "${HOME}")
	demo, other := named(t, s, "demo"), named(t, s, "demo-2")
	equal(t, []any{demo.Command, demo.Args, demo.Prefix, demo.Protocol}, []any{self, []string{"demo-server"}, "", ""})
	equal(t, []any{other.Args, other.Prefix, other.Cwd}, []any{[]string{"${HOME}"}, "", ""})
	for command, name := range map[string]string{
		"npx -y @modelcontextprotocol/server-everything": "server-everything",
		"npx -y @scope/pkg@1.2.3 /srv":                   "pkg",
		"uvx --from git+https://a.test/r mcp-time==1.0":  "mcp-time",
		"python3.12 -m my_server":                        "my_server",
		"node /opt/notes/dist/index.js":                  "notes",
		"docker run -i --rm -e TOKEN a.test/x/hub:v1":    "hub",
		"npx --token hunter2 pkg":                        "pkg",
		"sh -c true":                                     "server",
	} {
		equal(t, mustLoad(t, append([]string{"--"}, strings.Fields(command)...)...).Servers[0].Name, name)
	}
}

func TestANewSettingIsOneField(t *testing.T) {
	type rule struct {
		When   string `key:"when" is:"literal"`
		Effect string `key:"effect" default:"deny"`
	}
	var s struct {
		Policy []rule          `key:"policy"`
		Roles  map[string]rule `key:"roles"`
		Redis  struct {
			MaxIdle int `key:"maxIdle"`
		} `key:"redis"`
	}
	read := func(text string) error {
		path := write(t.TempDir(), "a.yaml", text)
		f, err := readFile(path, path)
		must(err)
		_, err = readLayers(&s, pflag.NewFlagSet("", pflag.ContinueOnError), []*file{f})
		return err
	}
	t.Setenv("BRIDGE_REDIS_MAX_IDLE", "4")
	must(read("policy: [{when: '${X}'}]\nroles: {Ops.EU: {effect: '${MISSING:-allow}'}}"))
	equal(t, []any{s.Policy, s.Roles, s.Redis.MaxIdle}, []any{[]rule{{"${X}", "deny"}}, map[string]rule{"Ops.EU": {"", "allow"}}, 4})
	refused(t, read("policy: [{efect: x}]"), "policy[0].efect", `"effect"`)
}

func TestTheManualListsEverySettingAndEveryFlagHasOne(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/settings.md")
	must(err)
	flags := 0
	for _, s := range settingsOf(reflect.TypeFor[config.Settings](), "", nil) {
		words := []string{"`" + s.path + "`"}
		if flag, ok := flagTable[s.path]; ok {
			flags++
			words = append(words, "`--"+flag.name+"`")
		}
		for _, word := range words {
			if !strings.Contains(string(manual), word) {
				t.Errorf("docs/settings.md lacks %s", word)
			}
		}
	}
	equal(t, flags, len(flagTable))
}

func TestAnyUserIdGetsADistinctAndHarmlessFolder(t *testing.T) {
	seen := map[string]bool{}
	for _, owner := range []string{
		"../x", "x", "-rf", "Ann", "ann", "", ".", "con", "a/b", "a\\b", "o\x00user:ann", strings.Repeat("é", 256),
	} {
		folder := config.UserDir("users", owner)
		name := filepath.Base(folder)
		if seen[name] || filepath.Dir(folder) != "users" || !regexp.MustCompile(`^[a-z0-9][a-z0-9-]{32,70}$`).MatchString(name) {
			t.Errorf("%q gets %q", owner, folder)
		}
		seen[filepath.Base(folder)] = true
	}
}

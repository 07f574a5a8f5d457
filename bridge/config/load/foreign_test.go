package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/config"

	"golang.org/x/text/encoding/unicode"
)

var readings = map[string]func(t *testing.T, s *config.Settings, dir string){
	"claude_desktop_config.json": func(t *testing.T, s *config.Settings, _ string) {
		core := named(t, s, "awslabs.Core")
		wantEnv := map[string]string{"HTTP_PROXY": "http://127.0.0.1:3128", "http_proxy": "http://127.0.0.1:3129", "PASSWORD": "pa$word"}
		equal(t, core.Env, wantEnv)
		equal(t, core.Args, []string{"--folder", "My Notes"})
		equal(t, core.Prefix, "awslabs.Core__")
	},
	"claude-code.mcp.json": func(t *testing.T, s *config.Settings, _ string) {
		db, docs := named(t, s, "db"), named(t, s, "docs")
		equal(t, db.Args, []string{"--region", "eu"})
		equal(t, db.Env, map[string]string{"KEY": "k1"})
		mentions(t, named(t, s, "broken").Error, "MISSING")
		equal(t, []string{docs.Type, docs.URL, docs.Headers["Authorization"]}, []string{"http", "http://127.0.0.1:9000/mcp", "Bearer k1"})
	},
	".vscode/mcp.json": func(t *testing.T, s *config.Settings, dir string) {
		notes := named(t, s, "notes")
		equal(t, notes.Cwd, dir)
		equal(t, notes.Args, []string{dir + "/notes"})
		equal(t, notes.Env, map[string]string{"TOKEN": "t1", "KEY": "k1", "PORT": "8080"})
		equal(t, s.Notes, nil)
	},
	"cline_mcp_settings.json": func(t *testing.T, s *config.Settings, _ string) {
		equal(t, []bool{named(t, s, "notes").Disabled, named(t, s, "old").Disabled}, []bool{false, true})
		equal(t, named(t, s, "notes").CallTimeout, 5*time.Minute)
		equal(t, len(s.Notes), 1)
		mentions(t, strings.Join(s.Notes, ""), "unread", "timeout", "autoApprove")
	},
	"gemini-settings.json": func(t *testing.T, s *config.Settings, _ string) {
		notes := named(t, s, "notes")
		equal(t, notes.Env, map[string]string{"KEY": "k1"})
		equal(t, []bool{notes.Exposes("delete_all"), notes.Exposes("search")}, []bool{false, true})
	},
	"zed-settings.json": func(t *testing.T, s *config.Settings, _ string) {
		equal(t, len(s.Servers), 2)
		for _, name := range []string{"flat", "nested"} {
			equal(t, named(t, s, name).Command, "notes-server")
			equal(t, named(t, s, name).Args, []string{"--quiet"})
		}
		mentions(t, strings.Join(s.Notes, ""), `"extension" is skipped`)
	},
	"codex-config.toml": func(t *testing.T, s *config.Settings, _ string) {
		notes := named(t, s, "notes")
		equal(t, notes.Env, map[string]string{"API_KEY": "k1", "Log_Level": "warn"})
		equal(t, notes.CallTimeout, 90*time.Second)
		equal(t, []bool{notes.Exposes("search"), notes.Exposes("write")}, []bool{true, false})
	},
}

func TestOtherProgramsFilesLoadHoweverTheyAreSaved(t *testing.T) {
	t.Setenv("API_KEY", "k1")
	t.Setenv("BRIDGE_INPUT_TOKEN", "t1")
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			must(err)
			return encoded
		}
	}
	forms := map[string]func(string) string{
		"plain": strings.TrimSpace, "BOM": func(text string) string { return "\ufeff" + text }, "CRLF": crlf,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
	}
	for name, check := range readings {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		must(err)
		for form, save := range forms {
			t.Run(name+"/"+form, func(t *testing.T) {
				dir := t.TempDir()
				s := mustLoad(t, "--config", write(dir, name, save(string(text))))
				check(t, s, dir)
				for _, server := range s.Servers {
					equal(t, server.Error != "", server.Name == "broken")
				}
			})
		}
	}
}

func TestAnotherProgramsFileGivesNoSettings(t *testing.T) {
	s := mustLoad(t, "--config", write(t.TempDir(), "a.json", `{"host": "0.0.0.0", "corsOrigins": ["*"]} // end`))
	equal(t, s.Host, "127.0.0.1")
	equal(t, s.CORSOrigins, nil)
	mentions(t, strings.Join(s.Notes, "\n"), "no servers found", "unread: host, corsOrigins")
}

func TestServersKeepTheOrderOfTheirFiles(t *testing.T) {
	dir := t.TempDir()
	s := mustLoad(t,
		"--config", write(dir, "a.toml", "[mcp_servers.z]\ncommand='x'\n[mcp_servers.'a.B']\ncommand='x'\nenabled=false"),
		"--config", write(dir, "b.json", `{"mcp": {"inputs": [{"id": "my-id", "default": "d"}], `+
			`"servers": {"y": {"command": "${input:my-id}"}}}, "mcp.servers": {"b": {"command": "x"}}}`),
		"--config", write(dir, "c.yaml", "servers:\n  x: &base {command: x}\n  c: {<<: *base, args: [1.10, 007]}"))
	var names []string
	for _, server := range s.Servers {
		names = append(names, server.Name)
	}
	equal(t, names, []string{"z", "a.B", "y", "b", "x", "c"})
	equal(t, named(t, s, "a.B").Disabled, true)
	equal(t, named(t, s, "y").Command, "d")
	equal(t, named(t, s, "c").Args, []string{"1.10", "007"})
}

func TestATransportThatOnlyTheOtherProgramHasStopsOneServer(t *testing.T) {
	path := write(t.TempDir(), "a.json", `{"servers": {"a": {"type": "ws", "url": "ws://127.0.0.1"}, "b": {"command": "x"}}}`)
	s := mustLoad(t, "--config", path)
	mentions(t, named(t, s, "a").Error, `"ws"`)
	equal(t, named(t, s, "b").Error, "")
}

func TestAGuardInAFileThatGivesOnlyServersIsRefused(t *testing.T) {
	load := func(name, text string) error {
		_, err := tryLoad("--config", write(t.TempDir(), name, text))
		return err
	}
	const servers = `"mcpServers": {"a": {"command": "cat"}}`
	refused(t, load("bridge.json", `{"auth": {"userTokens": true}, `+servers+`}`), "auth.userTokens", "YAML")
	refused(t, load("bridge.json", `{"policy": [{"effect": "deny"}], `+servers+`}`), "policy.effect", "YAML")
	refused(t, load("bridge.toml", "[tls]\ncert = 'a'\n[mcp_servers.a]\ncommand = 'cat'\n"), "tls.cert", "YAML")
	equal(t, load("editor.json", `{"auth": {"selectedType": "oauth"}, "policy": "strict", `+servers+`}`), nil)
}

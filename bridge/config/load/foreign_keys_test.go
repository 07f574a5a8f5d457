package load

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"mcpbridge/bridge/config"
)

func loadForeign(t *testing.T, name, text string) (server *config.Server, dir string) {
	t.Helper()
	t.Setenv("TOKEN", "t1")
	dir = t.TempDir()
	write(dir, "secret", "s1\n")
	return named(t, mustLoad(t, "--config", write(dir, name, text)), "notes"), dir
}

func TestEachProgramsServersAreFound(t *testing.T) {
	for name, text := range map[string]string{
		".mcp.json": `{"notes": {"command": "sh", "args": ["x"], "env": {"A": "${TOKEN}"}}}`,
		"opencode.json": `{"$schema": "x", "mcp": {"notes": {"type": "local",
			"command": ["sh", "x"], "environment": {"A": "{env:TOKEN}"}}}}`,
		"continue.yaml": "name: a\nversion: 1.0.0\nmcpServers:\n- {name: notes, command: sh, args: [x], env: {A: '${{ secrets.TOKEN }}'}}",
		"goose.yaml": "extensions:\n  developer: {type: builtin}\n" +
			"  notes: {type: stdio, cmd: sh, args: [x], envs: {A: $TOKEN}, timeout: 9}",
		"librechat.yaml": "version: 1.2.8\ncache: true\nmcpServers:\n  notes: {command: sh, args: [x], env: {A: '${TOKEN}'}}",
	} {
		s, _ := loadForeign(t, name, text)
		equal(t, []any{name, s.Error, s.Command, s.Args, s.Env}, []any{name, "", "sh", []string{"x"}, map[string]string{"A": "t1"}})
	}
}

func TestACredentialIsSentInEachProgramsSpelling(t *testing.T) {
	for keys, want := range map[string]string{
		`"headers": {"Authorization": "Bearer $TOKEN"}`:                            "Bearer t1",
		`"headers": {"Authorization": "Bearer {file:secret}"}`:                     "Bearer s1",
		`"headers": {"Authorization": "pa-$WORD"}`:                                 "pa-$WORD",
		`"bearer_token_env_var": "TOKEN", "http_headers": {"X": "y"}`:              "Bearer t1",
		`"envs": {"K": "k"}, "headers": {"Authorization": "${K} $TOKEN"}`:          "k t1",
		`"env_http_headers": {"Authorization": "TOKEN"}`:                           "t1",
		`"requestOptions": {"headers": {"Authorization": "a"}}`:                    "a",
		`"apiKey": {"key": "k", "source": "admin", "authorization_type": "basic"}`: "Basic k",
	} {
		s, _ := loadForeign(t, "a.json", `{"mcpServers": {"notes": {"url": "https://a.example", `+keys+`}}}`)
		equal(t, []string{keys, s.Error, s.Headers["Authorization"]}, []string{keys, "", want})
	}
	s, _ := loadForeign(t, "a.json",
		`{"notes": {"url": "https://a.example", "auth": {"CLIENT_ID": "i", "CLIENT_SECRET": "s", "scopes": ["a b"]}}}`)
	equal(t, *s.OAuth, config.ServerOAuth{ClientID: "i", ClientSecret: "s", Scopes: []string{"a", "b"}, Grant: "authorization_code"})
	s, _ = loadForeign(t, "gemini.json", `{"notes": {"command": "sh", "args": ["--key=$TOKEN", "$UNSET", "${TOKEN}"]}}`)
	equal(t, s.Args, []string{"--key=t1", "$UNSET", "t1"})
}

func TestAKeyThatCannotBeHonouredStopsItsServerAndSaysSo(t *testing.T) {
	for keys, want := range map[string]string{
		`"bearer_token_env_var": "MISSING"`: "MISSING", `"headers": {"A": "Bearer $MISSING"}`: "MISSING",
		`"env_keys": ["MISSING"]`: "MISSING",
		`"headersHelper": "x"`:    "headersHelper", `"authProviderType": "google_credentials"`: "authProviderType",
		`"tools": {"a": {"approval_mode": "prompt"}}`: "approval_mode",
		`"headers": {"A": "{{LIBRECHAT_USER_ID}}"}`:   "LIBRECHAT_USER_ID",
		`"blockedTools": ["a"]`:                       "blockedTools", `"authToken": "a"`: "authToken",
	} {
		s, _ := loadForeign(t, "a.json", `{"mcpServers": {"notes": {"url": "https://a.example", `+keys+`}}}`)
		mentions(t, s.Error, want)
	}
}

func TestAFilesRestrictionsHold(t *testing.T) {
	const servers = `"mcpServers": {"notes": {"command": "sh"}}, `
	here, _ := os.Getwd()
	for text, want := range map[string][]bool{ // whether it runs, reads and writes
		servers + `"mcp": {"excluded": ["notes"]}`:                                                                  {false, true, true},
		servers + `"mcp": {"allowed": ["other"]}`:                                                                   {false, true, true},
		servers + `"mcp": {"allowed": ["notes"], "excluded": []}`:                                                   {true, true, true},
		servers + `"deniedMcpServers": [{"serverCommand": ["sh"]}]`:                                                 {false, true, true},
		servers + `"tools": {"exclude": ["notes__write", "run(rm)"]}`:                                               {true, true, false},
		servers + `"permissions": {"deny": ["mcp__notes", "Bash(*)"]}`:                                              {true, false, false},
		servers + `"permissions": {"ask": ["mcp__notes__write"]}`:                                                   {false, true, true},
		`"mcp": {"notes": {"command": ["sh"]}}, "tools": {"no*_wr*": false}`:                                        {true, true, false},
		`"mcp": {"notes": {"command": ["sh"]}}, "permission": {"*": "deny", "notes_read": "allow"}`:                 {true, true, false},
		`"mcp": {"notes": {"command": ["sh"]}}, "agent": {"build": {"permission": {"notes_write": {"*": "deny"}}}}`: {true, true, false},
		servers + `"agent": {"profiles": {"write": {"enable_all_context_servers": false}}}`:                         {true, false, false},
		servers + `"projects": {` + strconv.Quote(here) + `: {"disabledMcpServers": ["notes"]}}`:                    {false, true, true},
		`"mcp": {"notes": {"command": ["sh"], "enabled": false}}`:                                                   {false, true, true},
		`"mcpServers": {"notes": {"type": "local", "command": "sh", "tools": ["read"]}}`:                            {true, true, false},
		`"extensions": {"notes": {"cmd": "sh", "available_tools": [], "enabled": true}}`:                            {true, true, true},
	} {
		s, _ := loadForeign(t, "a.json", "{"+text+"}")
		equal(t, []any{text, []bool{s.Startable(), s.Exposes("read"), s.Exposes("write")}}, []any{text, want})
	}
}

func TestAnEditorsSandboxBecomesTheBridges(t *testing.T) {
	s, dir := loadForeign(t, "mcp.json", `{"sandbox": {"filesystem": {"denyRead": ["secret"], "allowWrite": ["/"]}},
		"servers": {"notes": {"command": "sh", "sandboxEnabled": true, "sandbox": {"filesystem": {"allowWrite": ["${workspaceFolder}/out"]},
		"network": {"allowedDomains": ["*.Example.com"], "deniedDomains": ["x.example.com"]}}}}}`)
	equal(t, fmt.Sprint(s.Sandbox.Connect, s.Sandbox.DenyHosts), "[*.example.com:443 *.example.com:80] [x.example.com]")
	equal(t, []any{s.Error, s.Sandbox.Workspace}, []any{"", dir})
	equal(t, [][]string{s.Sandbox.Write, s.Sandbox.DenyRead}, [][]string{{filepath.Join(dir, "out")}, {filepath.Join(dir, "secret")}})
	for keys, confined := range map[string]bool{
		`"sandboxEnabled": true`: true, `"sandbox": {"network": {}}`: true, `"sandboxEnabled": false, "sandbox": {"filesystem": {}}`: false,
	} {
		s, _ := loadForeign(t, "mcp.json", `{"servers": {"notes": {"command": "sh", `+keys+`}}}`)
		equal(t, []any{keys, s.Sandbox != nil}, []any{keys, confined})
	}
}

func TestSafePrefixesStayApart(t *testing.T) {
	t.Setenv("DISPLAY", ":1")
	s := mustLoad(t, "--config",
		write(t.TempDir(), "a.json", `{"a.b": {"command": "x"}, "a_b": {"command": "x"}, "c d": {"command": "x"}}`))
	equal(t, []string{s.Servers[0].ExposedPrefix(), s.Servers[1].ExposedPrefix(), s.Servers[2].ExposedPrefix()},
		[]string{"a_b_2e73__", "a_b__", "c_d__"})
	equal(t, slices.Contains(s.Servers[0].Environ(), "DISPLAY=:1"), true)
}

func TestAVariableOfTheEntrysOwnEnvIsLeftToItsServer(t *testing.T) {
	s, _ := loadForeign(t, "claude_desktop_config.json", `{"mcpServers": {"notes": {"command": "sh",
		"args": ["Authorization:${AUTH_HEADER}", "$${AUTH_HEADER}", "${TOKEN}"],
			"env": {"AUTH_HEADER": "Bearer a", "TOKEN": "${TOKEN}"}}}}`)
	equal(t, []any{s.Error, s.Args}, []any{"", []string{"Authorization:${AUTH_HEADER}", "${AUTH_HEADER}", "t1"}})
}

func TestTheBridgesVariableDoesNotReplaceTheCredentialOfAnEntryOrAUser(t *testing.T) {
	for entry, want := range map[string]string{
		`"args": ["Key:${TOKEN}", "mcp-remote@latest"], "env": {"TOKEN": "own"}`:     "Key:${TOKEN}",
		`"args": ["Key:${TOKEN}"], "env": {"TOKEN": "${header:X-Key}"}`:              "Key:${TOKEN}",
		`"args": ["/${TOKEN}", "mcp-remote"], "env": {"TOKEN": "${TOKEN}"}`:          "/t1",
		`"args": ["Key:${TOKEN}", "mcp-remote-control"], "env": {"TOKEN": "own"}`:    "Key:t1",
		`"args": ["Key:${TOKEN}", "mcp-remote"], "env": {"TOKEN": null, "A": "own"}`: "Key:t1",
	} {
		s, _ := loadForeign(t, "claude_desktop_config.json", `{"mcpServers": {"notes": {"command": "sh", `+entry+`}}}`)
		equal(t, []string{entry, s.Error, s.Args[0]}, []string{entry, "", want})
	}
}

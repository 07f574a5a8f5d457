//go:build pasted

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

const nobody = "65534"

// pastedLines are those of the servers' READMEs, with the options that those give for a folder or a browser.
func pastedLines(chromium string) M {
	line := func(text string, keys ...M) M { return h.Server(strings.Fields(text), keys...) }
	return M{
		"filesystem": line("npx -y @modelcontextprotocol/server-filesystem ${userDir} /"),
		"memory":     line("npx -y @modelcontextprotocol/server-memory"),
		"thinking":   line("npx -y @modelcontextprotocol/server-sequential-thinking"),
		"everything": line("npx -y @modelcontextprotocol/server-everything"),
		"commands":   line("npx mcp-server-commands"),
		"browser": line("npx @playwright/mcp@latest --headless --no-sandbox " +
			"--allow-unrestricted-file-access --executable-path " + chromium),
		"git":        line("uvx mcp-server-git"),
		"duckdb":     line("uvx mcp-server-motherduck --db-path :memory: --read-write"),
		"markitdown": line("uvx markitdown-mcp"),
		"time":       line("uvx mcp-server-time"),
		"fetch":      line("uvx mcp-server-fetch --allow-private-ips"),
		"calculator": line("uvx mcp-server-calculator"),
		"shell":      line("uvx mcp-shell-server", M{"env": M{"ALLOW_COMMANDS": "ls,cat,pwd,grep,wc,touch,find"}}),
	}
}

func TestPastedLinesRunUnchangedAndKeepUsersApart(t *testing.T) {
	prefixes := map[string][]string{"as the tests' user": nil}
	if os.Getuid() == 0 {
		prefixes["not as root"] = []string{h.Program(t, "setpriv"), "--reuid", nobody, "--regid", nobody, "--clear-groups"}
	}
	for name, prefix := range prefixes {
		t.Run(name, func(t *testing.T) {
			lines := pastedLines(findChromium(t))
			b := startHost(t, lines, prefix, func(home string) []string { return furnish(t, home, prefix != nil) })
			for server := range lines {
				var state string
				h.Within(t, 10*time.Minute, server+" to be installed", func() bool {
					state = b.As(adminToken).Server(server).Str("state")
					return state != "starting"
				})
				wantEqual(t, server, state, "idle")
			}
			ann, bob := b.tenant("ann"), b.tenant("bob")
			for server, read := range pastedReaders() {
				t.Run(server, func(t *testing.T) { b.wantApart(t, read, ann, bob) })
			}
			checkPastedState(t, ann, bob)
			checkPastedAnswers(t, ann)
			checkPastedAnswers(t, bob)
		})
	}
}

// furnish gives the operator uv and the registry settings of whoever runs the test.
func furnish(t *testing.T, home string, isNobody bool) (env []string) {
	h.Exec(t, []string{"cp", h.Installed(t, ".tools/venv/bin/uv"), h.Installed(t, ".tools/venv/bin/uvx"), home}).Want(0)
	if npmrc, err := os.ReadFile(filepath.Join(os.Getenv("HOME"), ".npmrc")); err == nil {
		h.Write(t, filepath.Join(home, ".npmrc"), string(npmrc))
	}
	if isNobody {
		h.Exec(t, []string{"chown", "-R", nobody + ":" + nobody, home}).Want(0)
	}
	return []string{"PATH=" + home + ":/usr/local/bin:/usr/bin:/bin"}
}

func pastedReaders() map[string]reader {
	return map[string]reader{
		"filesystem": readerOf("filesystem__read_text_file", func(path string) M { return M{"path": path} }),
		"markitdown": readerOf("markitdown__convert_to_markdown", func(path string) M { return M{"uri": "file://" + path} }),
		"commands":   readerOf("commands__run_command", func(path string) M { return M{"command": "cat " + path} }),
		"shell": readerOf("shell__shell_execute",
			func(path string) M { return M{"command": []string{"cat", path}, "directory": "/usr"} }),
		"duckdb": readerOf("duckdb__execute_query", func(path string) M {
			return M{"sql": fmt.Sprintf("select content from read_text('%s')", path)}
		}),
		"browser": func(c *h.Client, path string) string {
			c.Post("/tools/browser__browser_close", M{})
			c.Post("/tools/browser__browser_navigate", M{"url": "file://" + path})
			return c.Post("/tools/browser__browser_evaluate", M{"function": "() => document.body.innerText"}).Body
		},
	}
}

// checkPastedState has one user keep things in the servers, which the other must not find.
func checkPastedState(t *testing.T, ann, bob tenant) {
	repository := filepath.Join(filepath.Dir(ann.upload), "repository")
	const commit = "git init -q %[1]s && git -C %[1]s -c user.name=a -c user.email=a@example.com commit --allow-empty -m marker-of-ann"
	ann.Call("commands__run_command", M{"command": fmt.Sprintf(commit, repository)})
	ann.Call("memory__create_entities", M{"entities": []M{{"name": "marker-of-ann", "entityType": "t", "observations": []string{}}}})
	ann.Call("duckdb__execute_query", M{"sql": "create table t as select 'marker-of-ann' as text"})
	for tool, arguments := range map[string]M{
		"git__git_log": {"repo_path": repository}, "memory__read_graph": {}, "duckdb__execute_query": {"sql": "select * from t"},
	} {
		h.Contains(t, ann.Call(tool, arguments).Body, "marker-of-ann")
		h.Lacks(t, bob.Post("/tools/"+tool, arguments).Body, "marker-of-ann")
	}
}

func checkPastedAnswers(t *testing.T, user tenant) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("a page")) }))
	defer site.Close()
	for _, call := range []realCall{
		{"time__convert_time", M{"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}, "T21:00:00+09:00"},
		{"calculator__calculate", M{"expression": "6*7"}, "42"},
		{"everything__get-sum", M{"a": 20, "b": 22}, "42"},
		{"fetch__fetch", M{"url": site.URL}, "a page"},
		{"thinking__sequentialthinking", M{"thought": "x", "thoughtNumber": 1, "totalThoughts": 1, "nextThoughtNeeded": false},
			"thoughtNumber"},
	} {
		h.Contains(t, user.Call(call.Name, call.Arguments).Text(), call.want)
	}
	h.Lacks(t, user.Call("everything__get-env", nil).Text(), "marker-of-")
}

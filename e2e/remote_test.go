package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	h "mcpbridge/e2e/harness"
)

func remoteSettings(address string, keys M) M {
	entry := M{"url": address, "prefix": ""}
	for key, value := range keys {
		entry[key] = value
	}
	return M{"mcpServers": M{"r": entry}}
}

// remoteProgram is a real server that can be restarted on its port.
type remoteProgram struct {
	port    string
	command func(port string) []string
	process *h.Process
}

func startRemote(t *testing.T, command func(port string) []string) *remoteProgram {
	t.Helper()
	p := &remoteProgram{port: strconv.Itoa(freeAddress(t).Port), command: command}
	p.start(t)
	return p
}

func (p *remoteProgram) start(t *testing.T) {
	t.Helper()
	p.process = h.Spawn(t, h.Options{Args: p.command(p.port)})
	h.Eventually(t, "the remote server to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+p.port)
		return err == nil && conn.Close() == nil
	})
}

func TestRemoteServersReportProgressAskAndComeBack(t *testing.T) {
	t.Parallel()
	fixture := func(version string, flags ...string) func(*testing.T, string) []string {
		return func(t *testing.T, port string) []string {
			return append(append(h.Fixture(t, version), "-http", "127.0.0.1:"+port), flags...)
		}
	}
	everything := func(mode string) func(*testing.T, string) []string {
		return func(t *testing.T, port string) []string {
			h.NPM(t, "mcp-server-everything")
			return h.Script(t, "remote-everything.mjs", mode, port)
		}
	}
	const goSlow, nodeSlow, nodeAsk = "test_tool_with_progress", "trigger-long-running-operation", "trigger-elicitation-request"
	for name, c := range map[string]struct {
		command                  func(*testing.T, string) []string
		path, kind, slow, asking string
	}{
		"stateless":    {fixture("v1.8.0"), "/mcp", "http", goSlow, "test_input_required_result_elicitation"},
		"stateful":     {fixture("v1.8.0", "-stateless=false"), "/mcp", "http", goSlow, "test_elicitation"},
		"older SDK":    {fixture("v1.6.1"), "/mcp", "http", goSlow, "test_elicitation"},
		"node":         {everything("streamableHttp"), "/mcp", "http", nodeSlow, nodeAsk},
		"sse":          {everything("sse"), "/sse", "sse", nodeSlow, nodeAsk},
		"sse fallback": {everything("sse"), "/sse", "http", nodeSlow, nodeAsk},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			remote := startRemote(t, func(port string) []string { return c.command(t, port) })
			b := h.Serve(t, remoteSettings("http://127.0.0.1:"+remote.port+c.path, M{"type": c.kind}))
			slowArgs, askArgs := M{}, M{}
			if c.slow == nodeSlow {
				slowArgs = M{"duration": 0.2, "steps": 2}
			}
			if c.asking == "test_elicitation" {
				askArgs = M{"message": "who?"}
			}
			session := b.SessionAt("/mcp", "2025-11-25", M{"elicitation": M{}})
			stream := session.Stream("POST", "/mcp", h.ToolCall(1, c.slow, slowArgs, "p"), h.AcceptMCP)
			stream.Until("method", "notifications/progress").Is("params.progressToken", "p")
			stream.Until("id", 1).Has("result.content")

			stream = session.Stream("POST", "/mcp", h.ToolCall(2, c.asking, askArgs), h.AcceptMCP)
			question := stream.Until("method", "elicitation/create")
			content := M{"name": "Ada"}
			if c.asking == "test_elicitation" {
				content = M{"username": "Ada"}
			}
			answer := M{"jsonrpc": "2.0", "id": json.RawMessage(question.At("id").Raw), "result": M{"action": "accept", "content": content}}
			session.Post("/mcp", answer, h.AcceptMCP).Want(202)
			h.Contains(t, stream.Until("result", nil).Raw, "Ada")

			if name == "stateless" {
				h.Contains(t, b.Call("test_x_mcp_header", M{"region": " zürich "}).Text(), " zürich ")
			}
			remote.process.Signal(os.Kill)
			remote.process.Wait(t)
			b.Post("/tools/"+c.slow, slowArgs) // may cross the hang-up, so either failure is right
			remote.start(t)
			h.Eventually(t, "a call to reach the new process", func() bool { return b.Post("/tools/"+c.slow, slowArgs).Status == 200 })
		})
	}
}

func TestRemoteBridgeSeesCancellationsButNoCallerCredential(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2026-07-28", "2025-11-25"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			far := serveFault(t, M{"auth": M{"token": adminToken}})
			target, err := url.Parse(far.URL)
			h.Check(t, err)
			var mu sync.Mutex
			var seen strings.Builder
			proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				mu.Lock()
				defer mu.Unlock()
				fmt.Fprintln(&seen, r.In.Method, r.In.Header)
				r.SetURL(target)
			}})
			t.Cleanup(proxy.Close)
			settings := remoteSettings(proxy.URL+"/mcp", M{"protocol": revision, "headers": M{"Authorization": "Bearer " + adminToken}})
			settings["auth"] = M{"token": userToken}
			near := h.Serve(t, settings)
			caller := near.As(userToken).With("Cookie: crumb=1", "X-Connection-Id: remote")
			events := caller.Events("remote")
			call := caller.Go("POST", "/tools/work", M{"steps": 1, "until": string(newLatch(t))})
			events.Type("progress")
			call.Leave()
			waitCount(t, far.As(adminToken), "", "cancelled", 1)

			needUnix(t)
			events.Close()
			near.Signal(os.Interrupt)
			near.Wait(t).Want(0)
			mu.Lock()
			defer mu.Unlock()
			h.Contains(t, seen.String(), adminToken, "Mcp-Protocol-Version:["+revision+"]")
			h.Lacks(t, seen.String(), userToken, "crumb")
			wantEqual(t, "a DELETE", strings.Contains(seen.String(), "DELETE"), revision != "2026-07-28")
		})
	}
}

// scriptedRemote is a handshake-era server whose one tool, "t", misbehaves as its argument says.
type scriptedRemote struct {
	sessions, runs atomic.Int64
	elsewhere      string
}

func (s *scriptedRemote) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments struct{ Do string } }
	}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &m)
	send := func(status int, kind, format string, args ...any) {
		w.Header().Set("Content-Type", kind)
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, format, args...)
	}
	const plain, events = "application/json", "text/event-stream"
	result := func(text string) {
		send(200, plain, "{\n \"jsonrpc\": \"2.0\",\n \"id\": %s,\n \"result\": %s\n}\n", m.ID, text)
	}
	switch do := m.Params.Arguments.Do; {
	case m.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", fmt.Sprint(s.sessions.Add(1)))
		result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)
	case r.Header.Get("Mcp-Session-Id") != fmt.Sprint(s.sessions.Load()):
		w.WriteHeader(404)
	case r.Header.Get("Last-Event-ID") != "":
		send(200, events, "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\r\n"+
			"data: \"result\":{\"content\":[{\"type\":\"text\",\"text\":\"resumed\"}]}}\r\n\r\n", r.Header.Get("Last-Event-ID"))
	case r.Method != "POST":
		w.WriteHeader(405)
	case m.ID == nil:
		w.WriteHeader(202)
	case m.Method == "tools/list":
		result(`{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`)
	case m.Method != "tools/call":
		result(`{}`)
	default:
		s.runs.Add(1)
		switch do {
		case "resume":
			send(200, events, "id: %s\nretry: 10\ndata:\n\n", m.ID)
		case "end":
			send(200, events, ": bye\n\n")
		case "drop":
			panic(http.ErrAbortHandler)
		case "large":
			result(`{"a":"` + strings.Repeat("x", 1<<20) + `"}`)
		case "large event":
			send(200, events, "data: {\"result\":{\"a\":\"%s\"},\"id\":%s}\n\n", strings.Repeat("x", 1<<20), m.ID)
		case "refuse":
			send(400, plain, `{"jsonrpc":"2.0","id":null,"error":{"code":-32050,"message":"not today"}}`)
		case "deny":
			send(401, plain, "%s", r.URL)
		case "page":
			send(200, "text/html", "<p>%s", r.URL)
		case "redirect":
			http.Redirect(w, r, s.elsewhere+r.URL.String(), http.StatusTemporaryRedirect)
		default:
			result("{\"content\": [\n{\"type\":\"text\",\"text\":\"done\"}\n]}")
		}
	}
}

func TestRemoteFaultsEndTheCallClearlyAndNeverRepeatIt(t *testing.T) {
	t.Parallel()
	var strays atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	t.Cleanup(elsewhere.Close)
	script := &scriptedRemote{elsewhere: elsewhere.URL}
	remote := httptest.NewServer(script)
	t.Cleanup(remote.Close)
	b := h.Serve(t, remoteSettings(remote.URL+"/hush-path?q=hush-query", nil), "--max-result", "100KB")
	faults := map[string]string{
		"end": "may have run", "drop": "EOF", "large": "maxResult", "large event": "maxResult",
		"refuse": "not today", "deny": "headers", "page": "check url", "redirect": "another origin",
	}
	for do, want := range faults {
		reply := b.Post("/tools/t", M{"do": do}).Want(502)
		h.Contains(t, reply.Body, want)
		h.Lacks(t, reply.Body, "hush")
	}
	b.Call("t", M{"do": "resume"}).Says("resumed")
	wantEqual(t, "sessions", script.sessions.Load(), 1)
	script.sessions.Add(1)
	b.Call("t", nil).Says("done")
	wantEqual(t, "runs", script.runs.Load(), int64(len(faults)+2))
	wantEqual(t, "requests to another origin", strays.Load(), 0)
	h.Lacks(t, b.Logs(), "hush")
}

func TestRemoteThatCannotStartSaysWhyWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/denied"):
			w.WriteHeader(403)
		case strings.HasPrefix(r.URL.Path, "/foreign") && r.Method == "GET":
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = fmt.Fprintf(w, "event: endpoint\ndata: https://%s/hush\n\n", r.Host)
		default:
			w.WriteHeader(404)
		}
	}))
	t.Cleanup(remote.Close)
	for address, want := range map[string]string{
		remote.URL + "/denied": "headers", remote.URL + "/foreign": "another origin", remote.URL + "/missing": "check url",
		strings.Replace(remote.URL, "http:", "https:", 1): "cannot reach",
	} {
		b := h.Launch(t, h.Options{Args: []string{"--config", h.Config(t, remoteSettings(address+"/hush?q=hush", nil))}})
		b.WaitLog(want)
		h.Lacks(t, b.Logs(), "hush")
	}
}

func TestLibreChatsProxyCarriesAServersTraffic(t *testing.T) {
	t.Parallel()
	target, err := url.Parse(h.Start(t, "--demo").URL)
	h.Check(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
	t.Cleanup(proxy.Close)
	// Nothing listens at the server's own address.
	file := "version: 1.2.8\nmcpServers:\n  far: {url: 'http://" + freeAddress(t).String() + "/mcp', proxy: '" + proxy.URL + "'}\n"
	h.Start(t, "--config", h.File(t, "librechat.yaml", file)).Call("far__echo", M{"message": "through"}).Says("through")
}

func TestTheUsualEntryOfMcpRemoteStarts(t *testing.T) {
	t.Parallel()
	far := h.Start(t, "--demo", "--auth-token", userToken)
	entry := h.Server(h.NPM(t, "mcp-remote", far.URL+"/mcp", "--header", "Authorization:${AUTH_HEADER}"),
		M{"env": M{"AUTH_HEADER": "Bearer " + userToken, "MCP_REMOTE_CONFIG_DIR": t.TempDir()}})
	config := h.File(t, "claude_desktop_config.json", h.JSON(t, M{"mcpServers": M{"far": entry}}))
	h.Start(t, "--config", config).Call("far__echo", M{"message": "through"}).Says("through")
}

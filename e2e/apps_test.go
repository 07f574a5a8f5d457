package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	h "mcpbridge/e2e/harness"
)

const appsExtension = "io.modelcontextprotocol/ui"

func realApps(t *testing.T) M {
	return M{
		"clock":   h.Server(h.NPM(t, "mcp-server-basic-vanillajs", "--stdio")),
		"monitor": h.Server(h.NPM(t, "mcp-system-monitor-server", "--stdio")),
	}
}

func TestAnotherHostCanShowAppsThroughTheBridge(t *testing.T) {
	t.Parallel()
	servers := realApps(t)
	servers["l"] = h.Server(h.Fault(t, "-library", "l"))
	b := h.Serve(t, M{"mcpServers": servers, "toolSearch": M{"enabled": true}})
	h.Contains(t, b.Call("l__opening", nil).Text(), appsExtension)
	h.Eventually(t, "the apps", func() bool { return len(foundTools(b.Client, "system time").List()) == 2 })
	host := b.Session()
	host.RPCCall("poll-system-stats", nil).Has("result.structuredContent")
	h.Lacks(t, host.RPCCall("search_tools", M{"query": "poll system stats"}).Body, "poll-system-stats")
	host.RPCCall("call_tool", M{"name": "monitor__poll-system-stats"}).Is("result.isError", true)

	view := b.With("X-MCP-View-Of: clock__get-time")
	view.Call("get-time", nil)
	for _, other := range []string{"poll-system-stats", "monitor__get-system-info", "l__pid"} {
		view.Post("/tools/"+other, nil).Want(404)
	}
}

func TestAViewMayEvaluateHasThePolicyOfItsListEntryAndIsTornDown(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(other.Close)
	b := h.Serve(t, M{"mcpServers": M{
		"notes":   h.Server(h.Script(t, "app-server.mjs", other.URL)),
		"threejs": h.Server(h.NPM(t, "mcp-threejs-server", "--stdio")),
	}})
	b.WaitState("notes", "ready")
	b.WaitState("threejs", "ready")
	h.Exec(t, h.Script(t, "apps-browser.mjs", findChromium(t), b.URL, `{"notes__show": {}, "threejs__show_threejs_scene": {}}`)).Want(0)
}

package e2e

import (
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// nestedArguments is an object that is depth levels deep, itself included.
func nestedArguments(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
}

func TestBadJSONIsRefusedOnEveryRouteAndCostsNothingElse(t *testing.T) {
	t.Parallel()
	b := serveFault(t, nil)
	for name, c := range map[string]struct{ args, says string }{
		"cut short":          {`{"text":"a`, "JSON"},
		"single quotes":      {`{'text':'a'}`, "JSON"},
		"a trailing comma":   {`{"text":"a",}`, "JSON"},
		"two values":         {`{} {}`, "JSON"},
		"a raw line break":   {"{\"text\":\"a\nb\"}", "JSON"},
		"not UTF-8":          {"{\"text\":\"\xff\"}", "UTF-8"},
		"a duplicate":        {`{"text":"a","text":"b"}`, "duplicate"},
		"an escaped one":     {`{"text":"a","t\u0065xt":"b"}`, "duplicate"},
		"a nested duplicate": {`{"a":[{"k":1,"k":2}]}`, "duplicate"},
		"257 levels":         {nestedArguments(257), "256"},
		"100,000 levels":     {nestedArguments(100_000), "256"},
	} {
		t.Run(name, func(t *testing.T) {
			replies := postEveryWay(b.In(t), "echo", c.args)
			replies["by name"].Problem(400, "bad_request", c.says)
			replies["/tools/call"].Want(400).Is("isError", true).Is("meta.error_type", "bad_request")
			for _, way := range []string{"plain", "handshake"} {
				code := replies[way].Want(400).Int("error.code")
				wantEqual(t, way+" gets a parse error or an invalid request", code == -32700 || code == -32600, true)
				h.Contains(t, replies[way].Str("error.message"), c.says)
			}
		})
	}
	wantEqual(t, "calls that ran", faultCount(b.Client, "", "echo"), 0)
	b.Server("f").Is("restarts", 0)
}

func TestNestingUpToTheLimitPasses(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	h.Contains(t, b.Call("request", nestedArguments(256)).Text(), nestedArguments(256))
	for _, reply := range postEveryWay(b.Client, "request", nestedArguments(254)) {
		h.Contains(t, reply.Want(200).Text(), nestedArguments(254))
	}
}

func TestDuplicateToolNameIsRefused(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	b.Post("/tools/call", `{"tool_name":"echo","tool_name":"pid"}`).Want(400)
	b.Post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","name":"pid"}}`).Want(400)
}

func TestRecasedNameCannotPickADeniedTool(t *testing.T) {
	t.Parallel()
	// The fault server decodes with encoding/json, which takes "Name" for "name", as many Go servers do.
	b := h.Serve(t, M{"mcpServers": M{"f": h.Server(h.Fault(t), M{"prefix": "", "deny": []string{"pid"}})}})
	b.Post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","Name":"pid"}}`)
	b.Post("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"},"Params":{"name":"pid"}}`)
	wantEqual(t, "calls to the denied tool", faultCount(b.Client, "", "pid"), 0)
}

func TestArgumentsMustBeAnObject(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	for _, args := range []string{`[]`, `"text"`, `7`} {
		reply := b.Post("/tools/echo", args)
		wantEqual(t, args+" is refused", reply.Status == 400 || reply.Status == 422, true)
		h.Contains(t, reply.Body, "object")
	}
}

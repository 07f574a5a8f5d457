package e2e

import (
	"strconv"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// postEveryWay sends raw arguments to a tool on each of the four ways to call.
func postEveryWay(c *h.Client, tool, args string) map[string]*h.Reply {
	rpc := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + args + `}}`
	return map[string]*h.Reply{
		"by name":     c.Post("/tools/"+tool, args),
		"/tools/call": c.Post("/tools/call", `{"tool_name":"`+tool+`","args":`+args+`}`),
		"plain":       c.Post("/mcp", rpc),
		"handshake":   c.Session().Post("/mcp", rpc),
	}
}

func TestNoiseOnStdoutIsLoggedAndSkipped(t *testing.T) {
	t.Parallel()
	b := serveFault(t, nil, "-noise")
	for _, reply := range postEveryWay(b.Client, "echo", `{"text":"clear"}`) {
		reply.Want(200).Says("clear")
	}
	b.WaitLog("Fault server is listening")
	b.WaitLog("not a message")
	b.Server("f").Is("restarts", 0)
}

func TestLargeResultArrivesWhole(t *testing.T) {
	t.Parallel()
	b, text := serveInBulk(t, nil), `"`+strings.Repeat("x", 20_000_000)+`"`
	h.Contains(t, b.Call("big", M{"bytes": 20_000_000}).Body, text)
	h.Contains(t, b.RPCCall("big", M{"bytes": 20_000_000, "idLast": true}).Body, text)
}

func TestLargeArgumentsArriveWhole(t *testing.T) {
	t.Parallel()
	b, args := faultBridge(t), M{"text": strings.Repeat("0123456789", 500_000)}
	h.Contains(t, b.Call("echo", args).Body, h.JSON(t, args["text"]))
	h.Contains(t, b.RPCCall("echo", args).Body, h.JSON(t, args["text"]))
}

func TestPrettyPrintedArgumentsArriveWhole(t *testing.T) {
	t.Parallel()
	const pretty = "{\r\n\t\"text\" : \"two\\nlines  here\",\n  \"list\": [\n 1\n ]\n}\n"
	for _, reply := range postEveryWay(faultBridge(t).Client, "echo", pretty) {
		reply.Want(200).Says("two\nlines  here")
	}
}

func TestResultOverTheLimitFailsOnlyThatCall(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, M{"maxResult": "1MiB"}), newLatch(t)
	bystander := b.Go("POST", "/tools/work", gate.args("unharmed"))
	waitCount(t, b.Client, "", "running", 1)
	b.Post("/tools/big", M{"bytes": 2 << 20}).Problem(502, "server_failed", "maxResult")
	b.Post("/tools/big", M{"bytes": 2 << 20, "idLast": true}).Problem(502, "server_failed", "maxResult")
	h.Contains(t, b.Post("/mcp", h.ToolCall(1, "big", M{"bytes": 2 << 20})).Body, "maxResult")
	b.Call("big", M{"bytes": 1_000_000})
	gate.open(t)
	bystander.Wait().Want(200).Says("unharmed")
	b.Server("f").Is("restarts", 0)
}

func TestResultOverTheLimitIsNotHeldInMemory(t *testing.T) {
	t.Parallel()
	const size = 64 << 20
	b := serveInBulk(t, M{"maxResult": "256KiB"})
	b.Call("echo", nil)
	before := b.PeakMemory(t)
	b.Post("/tools/big", M{"bytes": size, "idLast": true}).Problem(502, "server_failed", "maxResult")
	if growth := b.PeakMemory(t) - before; growth >= size {
		t.Fatalf("memory grew by %d MiB for a refused result of %d MiB", growth>>20, size>>20)
	}
}

// awkward holds values that a decode and encode would change.
const awkward = `{"big":9007199254740993,"decimal":1.10,"exponent":1E+2,"zero":-0,"nothing":null,"z":"<\u00e9é\/>","a":[]}`

func TestArgumentsReachTheServerUnchanged(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	for _, reply := range postEveryWay(b.Client, "request", awkward) {
		h.Contains(t, reply.Want(200).Text(), awkward)
	}
	sent := b.Post("/mcp",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"request","future":1.10,"_meta":{"x/y":`+awkward+`}}}`)
	h.Contains(t, sent.Text(), `"future":1.10`, `"x/y":`+awkward)
}

func TestResultsReachTheCallerUnchanged(t *testing.T) {
	t.Parallel()
	const content = `[{"type":"hologram","depth":1.10,"frames":null}]`
	const result = `{"content":` + content + `,"structuredContent":` + awkward + `,"future":null,"_meta":{"n":9007199254740993}}`
	b := faultBridge(t)
	replies := postEveryWay(b.Client, "raw", `{"result":`+result+`}`)
	wantEqual(t, "by name", replies["by name"].Want(200).Raw, result)
	wantEqual(t, "plain", replies["plain"].At("result").Raw, result)
	// An MCP client would refuse the whole result for the unknown block, so it gets that one as text.
	asText := `[{"type":"text","text":` + strconv.Quote(strings.Trim(content, "[]")) + `}]`
	wantEqual(t, "handshake", replies["handshake"].At("result").Raw, strings.Replace(result, content, asText, 1))
	wantEqual(t, "content", replies["/tools/call"].At("content").Raw, content)
	wantEqual(t, "structured_content", replies["/tools/call"].At("structured_content").Raw, awkward)

	events := b.Events("unchanged")
	b.Call("raw", `{"result":`+result+`}`, "X-Connection-Id: unchanged")
	wantEqual(t, "event", events.Type("tool_result").At("data.result").Raw, result)
}

func TestRequestIDsComeBackUnchanged(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	for _, id := range []string{`0`, `-1`, `9007199254740993`, `"1"`, `""`, `"a \"b\" é"`} {
		reply := b.Post("/mcp", `{"jsonrpc":"2.0","id":`+id+`,"method":"tools/call","params":{"name":"echo"}}`).Want(200)
		wantEqual(t, "id", reply.Has("result").At("id").Raw, id)
	}
}

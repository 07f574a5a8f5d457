package e2e

import (
	"fmt"
	"testing"

	h "mcpbridge/e2e/harness"
)

func TestCallersWithTheSameIDAndTokenGetTheirOwnReplies(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, nil), newLatch(t)
	one, two := b.Session(), b.Session()
	callers := []*h.Client{one.Client, one.Client, two.Client, b.Client, b.Client}
	var calls []*h.Pending
	for i, c := range callers {
		args := M{"text": fmt.Sprint("caller ", i), "steps": 3, "until": string(gate)}
		calls = append(calls, c.Go("POST", "/mcp", h.ToolCall(7, "work", args, "same")))
	}
	waitCount(t, b.Client, "", "running", len(callers))
	gate.open(t)
	for i, call := range calls {
		own := fmt.Sprint("caller ", i)
		reply := call.Wait().Want(200).Says(own)
		reply.Is("id", 7)
		if callers[i] == b.Client {
			continue
		}
		wantEqual(t, "messages for "+own, len(reply.Events), 4)
		for step, event := range reply.Events[:3] {
			event.Is("params", M{"progressToken": "same", "progress": step + 1, "total": 3, "message": own})
		}
	}
}

func TestManyParallelCallsEachGetTheirOwnResult(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	var calls []*h.Pending
	for i := range 200 {
		calls = append(calls, b.Go("POST", "/tools/work", M{"text": fmt.Sprint(i), "steps": 1, "ms": i * 7 % 50}))
	}
	for i, call := range calls {
		call.Wait().Want(200).Says(fmt.Sprint(i))
	}
}

func TestCallerWhoLeavesCancelsOnlyThatCall(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, nil), newLatch(t)
	stays := b.Go("POST", "/tools/work", gate.args("kept"))
	leavers := []*h.Pending{
		b.Go("POST", "/tools/work", gate.args("")),
		b.Go("POST", "/tools/call", M{"tool_name": "work", "args": gate.args("")}),
		b.Go("POST", "/mcp", h.ToolCall(1, "work", gate.args(""))),
	}
	waitCount(t, b.Client, "", "running", 4)
	for i, call := range leavers {
		call.Leave()
		waitCount(t, b.Client, "", "cancelled", i+1)
	}
	gate.open(t)
	stays.Wait().Want(200).Says("kept")
}

func TestHandshakeCallOutlivesItsConnection(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, nil), newLatch(t)
	s := b.Session()
	call := s.Go("POST", "/mcp", h.ToolCall(1, "work", gate.args("")))
	waitCount(t, b.Client, "", "running", 1)
	call.Leave()
	// This call gives the bridge time to notice the closed connection.
	b.Call("work", M{"steps": 1, "ms": 500})
	gate.open(t)
	waitCount(t, b.Client, "", "running", 0)
	wantEqual(t, "cancelled calls", faultCount(b.Client, "", "cancelled"), 0)
	s.RPCCall("echo", M{"text": "still here"}).Says("still here")
}

func TestSecondGetOnASessionLeavesTheChildAlone(t *testing.T) {
	t.Parallel()
	s := faultBridge(t).Session()
	pid := s.RPCCall("pid", nil).Text()
	first := s.Stream("GET", "/mcp", nil)
	second := s.Stream("GET", "/mcp", nil)
	s.RPCCall("pid", nil).Says(pid)
	first.Close()
	second.Close()
	s.RPCCall("pid", nil).Says(pid)
}

func TestSessionFromBeforeARestartIsNotFound(t *testing.T) {
	t.Parallel()
	old := "Mcp-Session-Id: " + demoBridge(t).Session().ID
	b := faultBridge(t)
	pid := b.Call("pid", nil).Text()
	b.Post("/mcp", h.ToolCall(1, "pid", nil), old, h.AcceptMCP).Want(404)
	b.Get("/mcp", old, h.AcceptMCP).Want(404)
	b.Do("DELETE", "/mcp", nil, old).Want(404)
	b.Call("pid", nil).Says(pid)
}

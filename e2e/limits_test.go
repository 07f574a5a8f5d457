package e2e

import (
	"io"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

func TestBodyOverTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	b := serveFault(t, M{"maxBody": "4KiB"})
	body := func(size int) string { return `{"text":"` + strings.Repeat("x", size-len(`{"text":""}`)) + `"}` }
	b.Call("echo", body(4096))
	b.Post("/tools/echo", body(4097)).Problem(413, "too_large", "--max-body")
	// A reader of unknown length is sent in chunks, with no Content-Length to go by.
	b.Post("/tools/echo", io.MultiReader(strings.NewReader(body(4097)))).Problem(413, "too_large", "--max-body")
	for _, reply := range postEveryWay(b.Client, "echo", body(5000)) {
		h.Contains(t, reply.Want(413).Body, "--max-body")
	}
	wantEqual(t, "calls that ran", faultCount(b.Client, "", "echo"), 1)
}

func TestChecksComeInTheirStatedOrder(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, M{"maxInflight": 1, "maxBody": "1KiB", "auth": M{"token": userToken}}), newLatch(t)
	user, wrong := b.As(userToken), strings.Repeat("{", 2000)
	user.Post("/tools/echo", "{").Problem(400, "bad_request")
	user.Post("/tools/echo", wrong).Problem(413, "too_large")
	b.Post("/tools/echo", wrong).Problem(401, "unauthorized")

	events := user.Events("held")
	held := user.Go("POST", "/tools/work", M{"steps": 1, "until": string(gate)}, "X-Connection-Id: held")
	events.Type("progress")
	b.Post("/tools/echo", wrong).Problem(503, "overloaded").WantHeader("Retry-After", "1")
	b.Post("/tools/echo", wrong, otherOrigin).Problem(403, "forbidden")
	gate.open(t)
	held.Wait().Want(200)
}

func TestOverloadShedsCallsButNotHealthOrStreams(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, M{"maxInflight": 2}), newLatch(t)
	events := b.Events("load")
	var held []*h.Pending
	for range 2 {
		held = append(held, b.Go("POST", "/tools/work", M{"steps": 1, "until": string(gate)}, "X-Connection-Id: load"))
		events.Type("progress")
	}
	b.Post("/tools/echo", nil).Problem(503, "overloaded", "--max-inflight").WantHeader("Retry-After", "1")
	b.Post("/mcp", h.ToolCall(1, "echo", nil)).Want(503).WantHeader("Retry-After", "1")
	b.Get("/health").Want(200)
	b.Events("another")
	gate.open(t)
	for _, call := range held {
		call.Wait().Want(200)
	}
	h.Eventually(t, "room for a call", func() bool { return b.Post("/tools/echo", nil).Status == 200 })
}

func TestStreamsHaveTheirOwnLimit(t *testing.T) {
	t.Parallel()
	b := serveFault(t, M{"maxStreams": 2})
	first, session := b.Events("first"), b.Session()
	b.Events("second")
	b.Get("/events/third").Problem(503, "overloaded", "maxStreams").WantHeader("Retry-After", "1")
	session.Get("/mcp").Want(503)
	b.Call("echo", nil)
	first.Close()
	h.Eventually(t, "the closed stream to be released", func() bool {
		return b.Get("/metrics").Int("connections.active_sse_connections") == 1
	})
	b.Events("third")
}

func TestSessionsAreCapped(t *testing.T) {
	t.Parallel()
	b := serveFault(t, M{"maxSessions": 2})
	first, second := b.Session(), b.Session()
	// With a stream open, neither is idle, so neither may be dropped to make room.
	first.Stream("GET", "/mcp", nil)
	second.Stream("GET", "/mcp", nil)
	h.Contains(t, b.Post("/mcp", h.Initialize("2025-11-25", nil), h.AcceptMCP).Want(503).Body, "maxSessions")
	first.Do("DELETE", "/mcp", nil).Want(204)
	b.Session().RPC("ping", nil)
	second.RPC("ping", nil)
}

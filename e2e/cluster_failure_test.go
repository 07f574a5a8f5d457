//go:build unix

package e2e

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

func TestClusterGivesUpANodeThatIsKilledOrFrozen(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]os.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := startCluster(t, M{"auth": tokensOnly(), "mcpServers": M{"own": libraryServer(t, "own", M{"scope": "session"})}})
			start := func(tool string, args M, headers ...string) string {
				return strings.TrimPrefix(startCall(k.a, tool, args, headers...), k.front.URL)
			}
			held, session, stream := newLatch(t).args(""), k.a.Session(), k.b.Events("doomed")
			process := k.a.Call("own__pid", nil, "X-Connection-Id: scoped").Text()
			finished := start("raw", clusterImage(), "Idempotency-Key: finished")
			media := strings.TrimPrefix(waitStatus(t, k.b, finished, "completed").Str("media.0.url"), k.front.URL)
			running := start("work", held, "X-Connection-Id: doomed", "Idempotency-Key: running")
			passedOn := sessionVia(k.c, session).Go("POST", "/mcp", h.ToolCall(1, "work", held))
			foreground := k.b.Events("foreground")
			k.a.Go("POST", "/tools/work", held, "X-Connection-Id: foreground")
			waitCount(t, k.a, "", "running", 3)

			t.Cleanup(func() { k.nodes[0].Signal(syscall.SIGKILL) })
			k.nodes[0].Signal(signal)
			h.Within(t, 20*time.Second, "the call to fail", func() bool { return k.c.Get(running).At("status").Raw == `"failed"` })
			h.Contains(t, k.b.Get(running).Want(200).Is("error.code", "server_failed").Str("error.detail"), "died")
			h.Contains(t, stream.Type("error").Is("data.call_id", strings.TrimPrefix(running, "/calls/")).Raw, "died")
			h.Contains(t, foreground.Type("error").Raw, "died")
			h.Contains(t, passedOn.Wait().Body, "died")
			for _, node := range []*h.Client{k.b, k.c} {
				node.Get(finished).Want(200).Is("status", "completed").Is("result.content.0.type", "image")
				wantEqual(t, "the image", node.Get(media, "Authorization:").Want(200).Body, "picture")
				node.Call("raw", clusterImage(), "Idempotency-Key: finished").Is("content.0.type", "image")
				node.Post("/tools/work", held, "Idempotency-Key: running").Problem(502, "server_failed", "died")
				sessionVia(node, session).Post("/mcp", h.Message(2, "ping", nil)).Want(404)
			}
			moved := k.b.Call("own__pid", nil, "X-Connection-Id: scoped").Text()
			k.c.Call("own__pid", nil, "X-Connection-Id: scoped").Says(moved)
			wantDistinctPIDs(t, process, moved)

			if signal == syscall.SIGSTOP {
				k.nodes[0].Signal(syscall.SIGCONT)
				h.Eventually(t, "the node to rejoin", func() bool {
					return sessionVia(k.b, k.a.Session()).Post("/mcp", h.Message(1, "ping", nil)).Status == 200
				})
			}
			for range 6 {
				k.front.Call("echo", nil)
			}
		})
	}
}

func TestClusterFailsClosedWithoutRedisAndRecovers(t *testing.T) {
	t.Parallel()
	k := startCluster(t, M{"rateLimits": M{"tools": M{"fail": "1000/s"}}})
	key, session, gate, stream := k.newKey(t), k.a.Session(), newLatch(t), k.b.Events("outage")
	k.a.Call("echo", M{"text": "before"}, "X-Connection-Id: outage")
	stream.Until("data.result.content.0.text", "before")
	held := strings.TrimPrefix(startCall(k.a, "work", gate.args("kept")), k.front.URL)
	waitHealth := func(status, redis string) {
		for _, node := range k.each() {
			h.Eventually(t, "/health to say that Redis is "+redis, func() bool {
				return node.Get("/health").Want(200).Str("redis") == redis
			})
			node.Get("/health").Is("status", status)
		}
	}

	k.redis.Signal(syscall.SIGKILL)
	k.redis.Wait(t)
	waitHealth("degraded", "down")
	for _, node := range k.each() {
		node.Call("echo", M{"text": "plain"}).Says("plain")
		node.Get("/docs", "Host: localhost", "Authorization:").Want(200) // the liveness probe of deploy/kubernetes.yaml
		sessionVia(node, session).RPCCall("echo", M{"text": "in a session"}).Says("in a session")
		h.Eventually(t, "the key to be refused", func() bool { return node.As(key).Get("/tools").Status == 503 })
		for _, refused := range []*h.Reply{
			node.Post("/tools/work", nil, respondAsync), node.Post("/tools/work", nil, "Idempotency-Key: k"), node.Post("/tools/fail", nil),
			node.Get("/calls", "X-Connection-Id: outage"), node.Get("/events/new"), node.Post("/events/new/ticket", nil),
			node.As(adminToken).Post(keysRoute, M{"name": "new"}),
		} {
			refused.Problem(503, "server_unavailable")
		}
	}
	wantEqual(t, "calls that ran, of which one began before the outage", faultCount(k.b, "", "work"), 1)
	gate.open(t)
	waitStatus(t, k.c, held, "completed")

	k.redis.start(t)
	waitHealth("healthy", "up")
	for _, node := range k.each() {
		h.Eventually(t, "the key to work", func() bool { return node.As(key).Get("/tools").Status == 200 })
		sessionVia(node, session).RPCCall("echo", M{"text": "same session"}).Says("same session")
		node.Call("echo", M{"text": "once"}, "Idempotency-Key: k").Says("once")
	}
	resumed := k.c.Events("outage", "Last-Event-ID: "+stream.LastID)
	k.a.Call("echo", M{"text": "after"}, "X-Connection-Id: outage")
	resumed.Type("tool_result").Is("data.result.content.0.text", "after")

	// What ended during the outage must reach Redis after it, or it dies with its node.
	k.nodes[0].Signal(syscall.SIGTERM)
	k.nodes[0].Wait(t).Want(0)
	k.b.Get(held).Want(200).Is("status", "completed").Is("result.content.0.text", "kept")
}

func TestClusterLosesNoCallWhenANodeDrains(t *testing.T) {
	t.Parallel()
	k, gate := startCluster(t, M{"auth": tokensOnly()}), newLatch(t)
	background := strings.TrimPrefix(startCall(k.a, "work", gate.args("kept")), k.front.URL)
	held := []*h.Pending{
		k.a.Go("POST", "/tools/work", gate.args("kept")),
		sessionVia(k.b, k.a.Session()).Go("POST", "/mcp", h.ToolCall(1, "work", gate.args("kept"))),
		sessionVia(k.a, k.b.Session()).Go("POST", "/mcp", h.ToolCall(1, "work", gate.args("kept"))),
	}
	waitCount(t, k.a, "", "running", 3)
	waitCount(t, k.b, "", "running", 1)
	t.Cleanup(func() { gate.open(t) })
	var failed []string
	for round := range 30 {
		var calls []*h.Pending
		for n := range 12 {
			calls = append(calls, k.front.Go("POST", "/tools/echo", M{"text": strconv.Itoa(n)}))
		}
		if round == 10 {
			k.nodes[0].Signal(syscall.SIGTERM)
		}
		for n, call := range calls {
			if reply := call.Wait(); reply.Status != 200 {
				failed = append(failed, reply.Body)
			} else {
				reply.Says(strconv.Itoa(n))
			}
		}
	}
	if len(failed) > 0 {
		t.Errorf("%d calls through nginx failed, the first with %s", len(failed), failed[0])
	}
	k.c.Get(background).Want(200).Is("status", "running")
	gate.open(t)
	for _, call := range held {
		call.Wait().Want(200).Says("kept")
	}
	k.nodes[0].Wait(t).Want(0)
	k.front.Get(background).Want(200).Is("status", "completed").Is("result.content.0.text", "kept")
}

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"strconv"
	"strings"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

func TestClusterActsAsOneBridge(t *testing.T) {
	t.Parallel()
	k := startCluster(t, M{
		"auth": tokensOnly(), "rateLimits": M{"tools": M{"old__pid": "50/h"}}, "mcpServers": clusterLibraries(t),
	})
	runThroughEveryNode(t, k)
	k.run(t, "an idempotency key runs a tool once", func(_ *testing.T, k *bridgeCluster) {
		var pending []*h.Pending
		for range 30 { // each node has a process of its own, so a second run could give another pid
			pending = append(pending, k.front.Go("POST", "/tools/new__pid", nil, "Idempotency-Key: k"))
		}
		first := pending[0].Wait().Want(200).Text()
		for _, repeat := range pending {
			repeat.Wait().Want(200).Says(first)
		}
		for _, node := range k.each() {
			node.Call("new__pid", nil, "Idempotency-Key: k").Says(first)
			node.Post("/tools/echo", nil, "Idempotency-Key: k").Problem(422, "invalid_arguments", "Idempotency-Key")
		}
	})
	k.run(t, "a rate limit holds for all nodes together", func(t *testing.T, k *bridgeCluster) {
		var pending []*h.Pending
		for range 150 {
			pending = append(pending, k.front.Go("POST", "/tools/old__pid", nil))
		}
		allowed, processes := 0, map[string]bool{}
		for _, call := range pending {
			if reply := call.Wait(); reply.Status == 200 {
				allowed, processes[reply.Text()] = allowed+1, true
			} else {
				reply.Want(429)
			}
		}
		if allowed < 45 || allowed > 55 || len(processes) < 2 {
			t.Fatalf("%d nodes let %d calls through a limit of 50", len(processes), allowed)
		}
	})
}

func TestClusterActsAsOneBridgeForUsers(t *testing.T) {
	t.Parallel()
	k := startCluster(t, M{"mcpServers": clusterLibraries(t)})
	runThroughEveryNode(t, k)
	k.run(t, "OAuth codes and tokens", clusterSharesOAuth)
	k.run(t, "a new key works everywhere at once", func(_ *testing.T, k *bridgeCluster) {
		key := k.a.As(adminToken).Post(keysRoute, M{"name": "new"}).Want(200).Str("key")
		for _, node := range k.each() {
			node.As(key).Call("echo", nil)
		}
	})
	k.run(t, "a disabled key fails everywhere within a second", func(t *testing.T, k *bridgeCluster) {
		key := k.newKey(t)
		stream := k.c.As(key).Events("keyed")
		k.b.As(adminToken).Post(keysRoute+"/disable", M{"key": key}).Want(200)
		time.Sleep(time.Second) // the time that is promised
		for _, node := range k.each() {
			node.As(key).Post("/tools/echo", nil).Problem(403, "forbidden")
		}
		stream.Type("disconnect")
	})
}

func clusterLibraries(t *testing.T) M {
	return M{
		"old": libraryServer(t, "old", nil), "new": libraryServer(t, "new", nil),
		"own": libraryServer(t, "own", M{"scope": "session"}),
	}
}

// runThroughEveryNode has the subtests that hold whether or not a caller is tied to one node.
func runThroughEveryNode(t *testing.T, k *bridgeCluster) {
	k.run(t, "a stream resumes on a third node with nothing lost or repeated", clusterResumesStreams)
	k.run(t, "background calls", clusterSharesCalls)
	for _, server := range []string{"old", "new"} {
		// One after the other: the new server asks in the old way, so two questions at once could not be told apart.
		k.run(t, "clients of both eras answer the "+server+" server", func(t *testing.T, k *bridgeCluster) {
			s := k.a.SessionAt("/mcp", "2025-11-25", M{"elicitation": M{}})
			stream := sessionVia(k.b, s).Stream("POST", "/mcp", h.ToolCall(1, server+"__ask", M{"text": "who"}))
			id := stream.Until("method", "elicitation/create").At("id").Raw
			sessionVia(k.c, s).Post("/mcp", `{"jsonrpc":"2.0","id":`+id+`,"result":`+h.JSON(t, acceptedWith("Ada"))+`}`).Want(202)
			h.Contains(t, stream.Next().Is("id", 1).Str("result.content.0.text"), "Ada")
			sessionVia(k.front, s).Do("DELETE", "/mcp", nil).Want(204)
			sessionVia(k.c, s).Post("/mcp", h.Message(2, "ping", nil)).Want(404)

			params, asks := toolParams(server+"__ask", "who"), M{"elicitation": M{}}
			for _, path := range [][2]*h.Client{{k.a, k.b}, {k.front, k.front}} {
				asked := peer2026{Client: path[0], capabilities: asks}.send("tools/call", params)
				answered := peer2026{Client: path[1], capabilities: asks}.send("tools/call", retryParams(params, asked, "Ada"))
				h.Contains(t, answered.Text(), "Ada")
			}
		})
	}
	k.run(t, "a ticket opens its stream on another node", func(_ *testing.T, k *bridgeCluster) {
		url := strings.TrimPrefix(k.a.Post("/events/ticketed/ticket", nil).Want(200).Str("url"), k.front.URL)
		stream := k.b.With("Authorization:").Stream("GET", url, nil)
		stream.Type("connected")
		k.c.Call("echo", M{"text": "heard"}, "X-Connection-Id: ticketed")
		stream.Until("data.result.content.0.text", "heard")
	})
	k.run(t, "session scope keeps a connection on one process", func(t *testing.T, k *bridgeCluster) {
		s := k.b.Session()
		first, second := k.a.Call("own__pid", nil, "X-Connection-Id: first").Text(), s.RPCCall("own__pid", nil).Text()
		for _, node := range append(k.each(), k.front) {
			node.Call("own__pid", nil, "X-Connection-Id: first").Says(first)
			sessionVia(node, s).RPCCall("own__pid", nil).Says(second)
		}
		wantDistinctPIDs(t, first, second, k.a.Call("own__pid", nil, "X-Connection-Id: other").Text())
	})
}

func clusterResumesStreams(t *testing.T, k *bridgeCluster) {
	const calls = 60
	call := func(c *h.Client, n int) { c.Call("echo", M{"text": strconv.Itoa(n)}, "X-Connection-Id: resumed") }
	stream, seen := k.a.Events("resumed"), map[string]bool{}
	hear := func(n int) {
		for {
			event := stream.Next()
			if event.Str("type") == "gap" || event.ID != "" && seen[event.ID] {
				t.Fatalf("events were lost or repeated at %s: %s", event.ID, event.Raw)
			}
			seen[event.ID] = true
			if event.Str("type") == "tool_result" {
				event.Is("data.result.content.0.text", strconv.Itoa(n))
				return
			}
		}
	}
	call(k.b, 0)
	hear(0)
	for n := 1; n < calls; n++ {
		call(k.front, n)
		if n < calls/3 {
			hear(n)
		} else if n == calls/2 {
			stream.Close()
		}
	}
	stream = k.c.Events("resumed", "Last-Event-ID: "+stream.LastID)
	call(k.a, calls)
	for n := calls / 3; n <= calls; n++ {
		hear(n)
	}
}

func clusterSharesCalls(t *testing.T, k *bridgeCluster) {
	const connection = "X-Connection-Id: background"
	start := func(c *h.Client, tool string, args M) string {
		return strings.TrimPrefix(startCall(c, tool, args, connection), k.front.URL)
	}
	gate := newLatch(t)
	held, cancelled := start(k.a, "work", gate.args("done")), start(k.b, "work", newLatch(t).args(""))
	waiting := k.c.Go("GET", held+"?wait=50s&after="+strconv.Itoa(waitStatus(t, k.b, held, "running").Int("version")), nil)
	gate.open(t)
	waiting.Wait().Want(200)
	waitStatus(t, k.front, held, "completed").Is("result.content.0.text", "done")
	k.c.Do("DELETE", cancelled, nil).Want(200).Is("status", "cancelled")
	k.c.As(adminToken).Get(held).Is("status", "completed").Omits("result")

	asking := start(k.c, "old__ask", M{"text": "who"})
	var responses M
	waitStatus(t, k.a, asking, "input_required").Decode("requests", &responses)
	for key := range responses {
		responses[key] = acceptedWith("Ada")
	}
	k.b.Post(asking+"/input", M{"responses": responses}).Want(200)
	h.Contains(t, waitStatus(t, k.front, asking, "completed").Str("result.content.0.text"), "Ada")

	drawn := start(k.a, "raw", clusterImage())
	media := strings.TrimPrefix(waitStatus(t, k.b, drawn, "completed").Str("media.0.url"), k.front.URL)
	for _, node := range k.each() {
		wantEqual(t, "the image", node.Get(media, "Authorization:").Want(200).Body, "picture")
		list := node.Get("/calls", connection).Want(200).At("calls")
		wantEqual(t, "calls listed", len(list.List()), 4)
		list.Find("id", strings.TrimPrefix(cancelled, "/calls/")).Is("status", "cancelled")
	}
}

func clusterImage() M {
	return M{"result": M{"content": []M{{"type": "image", "mimeType": "image/png", "data": "cGljdHVyZQ=="}}}}
}

func clusterSharesOAuth(t *testing.T, k *bridgeCluster) {
	app := newOAuthApp(t, k.front.URL)
	at := func(node *h.Client) *oauthApp {
		moved := *app
		moved.Client = node.With("Authorization:")
		return &moved
	}
	code := app.code(k.newKey(t))
	tokens := at(k.a).redeem(code, nil).Want(200)
	at(k.b).bearing(tokens).Call("echo", nil)
	fresh := at(k.c).refresh(tokens).Want(200)
	for _, node := range k.each() {
		at(node).bearing(fresh).Call("echo", nil)
	}
	at(k.b).redeem(code, nil).Want(400).Is("error", "invalid_grant")
}

func TestClusterNodesReachEachOtherOverTLS(t *testing.T) {
	t.Parallel()
	redis := startClusterRedis(t)
	start := func() *h.Bridge {
		cert, key := selfSigned(t)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(cert))
		args := []string{
			"--demo", "--redis", redis.url(), "--tls-cert", h.File(t, "cert.pem", cert), "--tls-key", h.File(t, "key.pem", key),
		}
		return h.Launch(t, h.Options{Args: args}).Trust(&tls.Config{RootCAs: roots}).Ready()
	}
	a, b := start(), start()
	sessionVia(b.Client, a.Session()).RPCCall("echo", M{"message": "passed on"}).Says("passed on")
}

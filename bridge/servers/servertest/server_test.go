package servertest_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// callAsker connects to a server with a tool that asks one question and returns the answer.
func callAsker(t *testing.T, revision string) (*upstream.Conn, *upstream.Request) {
	server := servertest.New(revision)
	server.Tool("ask", func(ctx context.Context, call *servertest.Call) (string, error) {
		answer, err := call.Ask(ctx, mcp.Elicit, servertest.Form)
		return servertest.Text(answer), err
	})
	transport, _ := server.Dial(t.Context(), launch.Spec{})
	conn := upstream.New(transport, upstream.Options{Log: slog.New(slog.DiscardHandler), Redact: strings.Clone})
	t.Cleanup(conn.Close)
	if err := upstream.Open(t.Context(), conn, upstream.Hello{}); err != nil || conn.Server.Revision != revision {
		t.Fatalf("it opened in %q: %v", conn.Server.Revision, err)
	}
	return conn, &upstream.Request{Method: mcp.CallTool, Subject: "ask", Params: rawjson.Object{rawjson.Text("name", "ask")}}
}

func TestAHandshakeServerAsksWithARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, request := callAsker(t, mcp.LatestHandshake)
		pending := conn.Start(request)
		synctest.Wait()
		pending.Take().Question.Answer([]byte(`{"action":"decline"}`))
		synctest.Wait()
		if reply := pending.Take(); !strings.Contains(string(reply.Body), "decline") {
			t.Errorf("the reply is %+v", reply)
		}
	})
}

func TestAStatelessServerAsksWithAResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, request := callAsker(t, mcp.Stateless)
		result, err := conn.Do(t.Context(), request)
		if rawjson.String(rawjson.Get(result, "inputRequests", "q1", "method")) != mcp.Elicit {
			t.Fatalf("the first result is %s, %v", result, err)
		}
		request.Params = request.Params.With("inputResponses", []byte(`{"q1":{"action":"decline"}}`))
		result, err = conn.Do(t.Context(), request)
		if !strings.Contains(string(result), "decline") {
			t.Errorf("the second result is %s, %v", result, err)
		}
	})
}

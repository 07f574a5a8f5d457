package upstream_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

func open(t *testing.T, server *servertest.Server, options upstream.Options) *upstream.Conn {
	t.Helper()
	transport, err := server.Dial(t.Context(), launch.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	options.Log, options.Redact = slog.New(slog.DiscardHandler), strings.Clone
	conn := upstream.New(transport, options)
	t.Cleanup(conn.Close)
	if err := upstream.Open(t.Context(), conn, upstream.Hello{}); err != nil {
		t.Fatal(err)
	}
	return conn
}

func toolCall(name string) *upstream.Request {
	return &upstream.Request{Method: mcp.CallTool, Subject: name, Params: rawjson.Object{rawjson.Text("name", name)}}
}

func TestAStrayQuestionFromAStatelessServerIsAnsweredAndSpoilsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.Stateless)
		server.Tool("stray", func(ctx context.Context, call *servertest.Call) (string, error) {
			answer, err := call.Process.Request(ctx, mcp.Elicit, servertest.Form)
			return servertest.Text(answer), err
		})
		conn := open(t, server, upstream.Options{})
		for round := range 2 {
			pending, err := conn.Router.Start(t.Context(), toolCall("stray"), time.Minute)
			if err != nil {
				t.Fatal(err)
			}
			<-pending.Ready()
			pending.Take().Question.Answer([]byte(`{"action":"decline"}`))
			<-pending.Ready()
			if event := pending.Take(); event.Kind != upstream.Reply || event.Err != nil {
				t.Errorf("call %d gave %+v", round, event)
			}
			sent := server.Requests(mcp.CallTool)[round]
			if sent.Text("_meta", mcp.MetaRevision) != mcp.Stateless || sent.Get("_meta", mcp.MetaCapabilities) == "" {
				t.Errorf("call %d was sent as %s", round, sent.Params)
			}
		}
	})
}

func TestAServersKeepaliveIsAnsweredInEveryRevision(t *testing.T) {
	for _, revision := range mcp.Revisions() {
		synctest.Test(t, func(t *testing.T) {
			server := servertest.New(revision)
			open(t, server, upstream.Options{})
			if result, err := server.Running()[0].Request(t.Context(), mcp.Ping, ""); result != "{}" {
				t.Errorf("in %s, a ping got %q, %v", revision, result, err)
			}
		})
	}
}

func TestEveryWayToSendARequestWritesItForTheServersRevision(t *testing.T) {
	for revision, want := range map[string]string{mcp.Stateless: mcp.Stateless, mcp.LatestHandshake: ""} {
		synctest.Test(t, func(t *testing.T) {
			server := servertest.New(revision)
			server.Tool("echo", servertest.Echo)
			conn := open(t, server, upstream.Options{})
			conn.Start(toolCall("echo"))
			_, inTurnErr := conn.Router.Start(t.Context(), toolCall("echo"), time.Minute)
			_, doErr := conn.Do(t.Context(), toolCall("echo"))
			requests := server.Requests(mcp.CallTool)
			if err := errors.Join(inTurnErr, doErr); err != nil || len(requests) != 3 {
				t.Fatalf("%s got %d requests: %v", revision, len(requests), err)
			}
			for _, request := range requests {
				hasCapabilities := request.Get("_meta", mcp.MetaCapabilities) != ""
				if request.Text("_meta", mcp.MetaRevision) != want || hasCapabilities != (want != "") {
					t.Errorf("%s got %s", revision, request.Params)
				}
			}
		})
	}
}

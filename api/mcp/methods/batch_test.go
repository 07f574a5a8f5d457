package methods_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
)

const ping = `{"jsonrpc":"2.0","id":"ping","method":"ping"}`

func (r *rig) runBatch(batch *methods.Batch, messages ...string) [][]byte {
	r.Helper()
	if _, refusal := batch.Read([]byte("["+strings.Join(messages, ",")+"]"), mcp.WithBatches); refusal != nil {
		r.Fatal(refusal)
	}
	return r.methods.HandleBatch(r.Context(), batch)
}

func TestABatchRunsInParallelAndIsAnsweredInOrder(t *testing.T) {
	withRig(t, mcp.LatestHandshake, "servers: {s: {command: COMMAND, asks: []}}", func(r *rig) {
		r.server.Tool("echo", func(ctx context.Context, _ *servertest.Call) (string, error) {
			return servertest.Text("slow"), wait.Sleep(ctx, time.Second)
		})
		c, began := r.connect("ann", mcp.WithBatches, `{}`), time.Now()
		responses := r.runBatch(&methods.Batch{Caller: c.caller, Session: c.session, Out: c},
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__echo"}}`,
			`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
			`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"s__echo"}}`,
			`{"jsonrpc":"2.0","id":3,"method":"initialize"}`, ping)
		var ids []string
		for _, response := range responses {
			ids = append(ids, message(response).at("id"))
		}
		r.want(ids, `[1 2 3 "ping"]`)
		r.want(message(responses[1]).says(), "slow")
		r.wantError(responses[2], jsonrpc.CodeInvalidRequest)
		r.want(time.Since(began), time.Second)
	})
}

func TestABatchHoldsUpTo256MessagesOfOneRevision(t *testing.T) {
	for _, c := range []struct {
		size     int
		revision string
		taken    bool
	}{
		{0, mcp.WithBatches, false}, {1, "", true}, {256, mcp.WithBatches, true}, {257, mcp.WithBatches, false},
		{1, mcp.LatestHandshake, false}, {1, mcp.Stateless, false},
	} {
		text := "[" + strings.TrimSuffix(strings.Repeat(ping+",", c.size), ",") + "]"
		batch := &methods.Batch{Caller: apptest.User("ann")}
		size, refusal := batch.Read([]byte(text), c.revision)
		if (refusal == nil) != c.taken || c.taken && size != int64(c.size) {
			t.Errorf("%d messages of %q gave %d, %v", c.size, c.revision, size, refusal)
		}
	}
}

func TestAPanicInABatchFailsOneRequestAlone(t *testing.T) {
	withRig(t, mcp.LatestHandshake, oneServer, func(r *rig) {
		noPrincipal := bridge.Caller{} // listing for it panics
		responses := r.runBatch(&methods.Batch{Caller: noPrincipal}, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, ping)
		r.wantError(responses[0], jsonrpc.CodeInternal)
		r.want(message(responses[1]).at("result"), "{}")
	})
}

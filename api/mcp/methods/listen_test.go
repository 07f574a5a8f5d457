package methods_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
)

func TestASessionHearsOfAResourceUntilItUnsubscribes(t *testing.T) {
	for _, revision := range eras {
		withRig(t, revision, oneServer, func(r *rig) {
			c, other := r.connect("ann", mcp.LatestHandshake, `{}`), r.connect("ann", mcp.LatestHandshake, `{}`)
			r.want(c.do(mcp.Subscribe, `{"uri":"note://a"}`).at("result"), "{}")
			r.server.Notify(mcp.ResourceUpdated, `{"uri":"note://a"}`)
			synctest.Wait()
			c.do(mcp.Unsubscribe, `{"uri":"note://a"}`)
			r.server.Notify(mcp.ResourceUpdated, `{"uri":"note://a"}`)
			r.want(c.heardOne(mcp.ResourceUpdated).text("params", "uri"), "note://a")
			r.want(len(other.heard(mcp.ResourceUpdated)), 0)
		})
	}
}

func TestAListenerHearsWhatWasAgreedUnderItsOwnID(t *testing.T) {
	for _, revision := range eras {
		withRig(t, revision, oneServer, func(r *rig) {
			c := r.connect("ann", mcp.Stateless, `{}`)
			r.wantError(c.do(mcp.Listen, `{}`), jsonrpc.CodeInvalidParams)
			c.begin(r.Context(), mcp.Listen, `{"notifications":{"toolsListChanged":true,"resourceSubscriptions":["note://a",""]}}`)
			r.want(c.heardOne(mcp.Acknowledged).at("params", "notifications"),
				`{"toolsListChanged":true,"resourceSubscriptions":["note://a"]}`)
			r.server.RemoveTool("echo")
			r.server.Prompt("another", "text")
			r.server.Notify(mcp.ToolsChanged, "")
			r.server.Notify(mcp.PromptsChanged, "")
			r.server.Notify(mcp.ResourceUpdated, `{"uri":"note://a"}`)
			time.Sleep(10 * time.Second)
			r.want(c.heardOne(mcp.ToolsChanged).at("params", "_meta", mcp.MetaSubscription), c.lastID)
			r.want(c.heardOne(mcp.ResourceUpdated).at("params", "_meta", mcp.MetaSubscription), c.lastID)
			r.want(len(c.heard(mcp.PromptsChanged)), 0)
		})
	}
}

func TestListeningEndsWithAResultUnlessTheClientHasLeft(t *testing.T) {
	withRig(t, mcp.LatestHandshake, oneServer, func(r *rig) {
		listen := func(ctx context.Context, c *client) <-chan message {
			return c.begin(ctx, mcp.Listen, `{"notifications":{}}`)
		}
		connect := func() *client { return r.connect("ann", mcp.Stateless, `{}`) }
		wantResult := func(replied <-chan message) { r.want((<-replied).at("result", "_meta", mcp.MetaSubscription), 1) }

		ctx, leave := context.WithCancel(r.Context())
		left := listen(ctx, connect())
		leave()
		r.want(string(<-left), "")

		expiring, began := connect(), time.Now()
		expiring.caller.Principal.Expires = began.Add(time.Minute)
		wantResult(listen(r.Context(), expiring))
		r.want(time.Since(began), time.Minute)

		ctx, revoke := context.WithCancel(r.Context())
		revoked := connect()
		revoked.caller.Principal.Revoked = ctx
		replied := listen(r.Context(), revoked)
		revoke()
		wantResult(replied)

		replied = listen(r.Context(), connect())
		r.methods.Close()
		wantResult(replied)
	})
}

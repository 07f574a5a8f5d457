package app_test

import (
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

func TestATokenStartsOnlyPrivateProcessesAndOnlyOnTheUsersNode(t *testing.T) {
	const settings = `
auth: {keys: true}
servers:
  own: {command: COMMAND}
  common: {command: COMMAND, args: [/tmp]}
`
	synctest.Test(t, func(t *testing.T) {
		var c nodes
		for range 2 {
			c.start(t, settings, apptest.Servers{"own": servertest.New(mcp.LatestHandshake), "common": servertest.New(mcp.LatestHandshake)})
		}
		minter, owner, ann := c.all()[0], c.all()[1], apptest.User("ann").Principal
		if _, err := owner.Affinity.Locate(t.Context(), cluster.Request{User: ann.DataOwner()}); err != nil {
			t.Fatal(err)
		}
		minter.mint(ann)
		time.Sleep(time.Second)
		for _, n := range c.all() {
			for name, server := range n.servers {
				if runs, want := len(server.Running()) > 0, n == owner && name == "own"; runs != want {
					t.Errorf("%s runs %s: %v", n.name, name, runs)
				}
			}
		}
	})
}

package methods_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/wire/mcp"
)

// withSlowServer runs a test on a bridge that has just begun, and whose second server takes this long to start.
func withSlowServer(t *testing.T, delay time.Duration, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		servers := apptest.Servers{"quick": newServer(mcp.Stateless), "slow": newServer(mcp.Stateless)}
		servers["slow"].DelayStart(delay)
		running := apptest.Begin(t, "servers: {quick: {command: COMMAND}, slow: {command: COMMAND}}", servers)
		test(&rig{T: t, app: running, methods: methods.NewServer(running)})
	})
}

func TestAClientsFirstListHasASlowServersItems(t *testing.T) {
	for _, revision := range eras {
		for _, list := range []struct{ method, field, want string }{
			{mcp.ListTools, "tools", "slow__echo"},
			{mcp.ListPrompts, "prompts", "slow__greet"},
		} {
			withSlowServer(t, 15*time.Second, func(r *rig) {
				names := r.connect("ann", revision, "{}").do(list.method, "{}").each("name", "result", list.field)
				if !slices.Contains(names, list.want) {
					r.Errorf("a client of %s gets %q, without %s", revision, names, list.want)
				}
			})
		}
	}
}

func TestInitializeDescribesASlowServer(t *testing.T) {
	withSlowServer(t, 15*time.Second, func(r *rig) {
		hello := r.connect("ann", mcp.LatestHandshake, "{}").hello
		r.want(hello.at("result", "capabilities", "completions"), "") // offered only on behalf of a server that is still unknown
	})
}

func TestAServerThatHangsIsLeftOutBeforeAClientGivesUp(t *testing.T) {
	for _, revision := range eras {
		withSlowServer(t, time.Hour, func(r *rig) {
			began := time.Now()
			list := r.connect("ann", revision, "{}").do(mcp.ListTools, "{}")
			r.want(time.Since(began).Round(time.Second), 20*time.Second)
			r.wantIn(list.at("result", "tools"), "quick__echo")
			r.wantIn(list.at("result", "_meta", "mcp-bridge/unavailable"), `"slow"`)
		})
	}
}

package cluster

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

// withUsers runs a test on three nodes with a server of scope user.
func withUsers(t *testing.T, test func(t *testing.T, r *rig, a, b, c *testNode)) {
	synctest.Test(t, func(t *testing.T) {
		r, a, b, c := newRig(t, config.Server{Scope: config.ScopeUser})
		test(t, r, a, b, c)
	})
}

func TestAffinityPlacesByWhatHasProcesses(t *testing.T) {
	for name, test := range map[string]struct {
		server                   config.Server
		plain, sameTab, otherTab string
	}{
		"shared":                  {config.Server{Scope: config.ScopeShared, ManyUsers: true}, "b", "b", "b"},
		"disabled":                {config.Server{Scope: config.ScopeUser, Disabled: true}, "b", "b", "b"},
		"user":                    {config.Server{Scope: config.ScopeUser}, "a", "a", "a"},
		"session":                 {config.Server{Scope: config.ScopeSession}, "b", "a", "b"},
		"session with identities": {config.Server{Scope: config.ScopeSession, ManyUsers: true}, "a", "a", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, a, b, _ := newRig(t, test.server)
				a.route(Request{User: "ann", Connection: "tab"})
				wantNode(t, "a plain call", b.route(Request{User: "ann"}), r.nodes[test.plain])
				wantNode(t, "the same connection", b.route(Request{User: "ann", Connection: "tab"}), r.nodes[test.sameTab])
				wantNode(t, "another connection", b.route(Request{User: "ann", Connection: "other"}), r.nodes[test.otherTab])
				wantNode(t, "another user", b.route(Request{User: "bob", Connection: "tab"}), b)
			})
		})
	}
}

func TestAffinityMovesAConnectionOffADeadNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, a, b, c := newRig(t, config.Server{Scope: config.ScopeSession})
		tab := Request{User: "ann", Connection: "tab"}
		a.route(tab)
		a.dead.Store(true)
		wantNode(t, "the first call", b.route(tab), b)
		wantNode(t, "the second call", c.route(tab), b)
	})
}

func TestAffinityGivesRacingClaimsOneWinner(t *testing.T) {
	withUsers(t, func(_ *testing.T, _ *rig, a, b, c *testNode) {
		race := func(nodes ...*testNode) {
			var calls sync.WaitGroup
			for n := range 600 {
				calls.Go(func() { nodes[n%len(nodes)].call(strconv.Itoa(n / 12)) })
			}
			calls.Wait()
		}
		race(a, b, c)
		a.dead.Store(true)
		race(b, c)
	})
}

func TestAffinityReadsARecordOncePerCacheTTL(t *testing.T) {
	withUsers(t, func(t *testing.T, r *rig, a, b, _ *testNode) {
		a.call("ann")
		time.Sleep(cacheTTL)
		r.reads.Store(0)
		for range 50 {
			b.call("ann")
		}
		if reads := r.reads.Load(); reads != 2 {
			t.Errorf("%d reads, want one on each node", reads)
		}
	})
}

func TestAffinityKeepsAnActiveUserAndForgetsAnIdleOne(t *testing.T) {
	withUsers(t, func(t *testing.T, _ *rig, a, b, _ *testNode) {
		a.call("ann")
		a.route(Request{User: "bob"})
		for range 10 {
			time.Sleep(userTTL / 2)
			wantNode(t, "the active user", b.route(Request{User: "ann"}), a)
		}
		if !a.runs("ann") || a.cache.find("bob") != nil {
			t.Errorf("ann's process runs: %t; bob's entry: %v", a.runs("ann"), a.cache.find("bob"))
		}
		wantNode(t, "the idle user", b.route(Request{User: "bob"}), b)
	})
}

// stall has the others give up a node, and move a user.
func stall(stalled, other *testNode, user string) {
	stalled.dead.Store(true)
	time.Sleep(5 * time.Second)
	other.call(user)
	stalled.dead.Store(false)
}

func TestAffinityEndsLeftoversOfAUserWhoHasMoved(t *testing.T) {
	withUsers(t, func(t *testing.T, _ *rig, a, b, _ *testNode) {
		a.call("ann")
		stall(a, b, "ann")
		wantNode(t, "a call to the node that was stalled", a.route(Request{User: "ann"}), b)
		synctest.Wait()
		if a.runs("ann") {
			t.Error("the old process still runs")
		}
	})
}

func TestAffinityEndsLeftoversBeforeServingAUserWhoHasComeBack(t *testing.T) {
	withUsers(t, func(t *testing.T, _ *rig, a, b, _ *testNode) {
		a.exitTime = 3 * time.Second
		a.call("ann")
		stall(a, b, "ann")
		b.draining.Store(true)
		b.Leave(t.Context())

		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := a.Locate(impatient, Request{User: "ann"}); err == nil {
			t.Error("a request was placed while the old process was exiting")
		}
		wantNode(t, "the next request", a.route(Request{User: "ann"}), a)
		if a.runs("ann") {
			t.Error("the user is served by a process that missed writes")
		}
	})
}

func TestAffinityHandsOverAfterCallsAndProcessesHaveEnded(t *testing.T) {
	withUsers(t, func(t *testing.T, _ *rig, a, b, c *testNode) {
		a.exitTime = time.Second
		a.call("ann")
		b.call("ann")
		inFlight, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := a.countCall(inFlight, "ann"); err != nil {
			t.Fatal(err)
		}
		a.draining.Store(true)
		began := time.Now()
		var waiting sync.WaitGroup
		for _, node := range []*testNode{a, b, c} {
			waiting.Go(func() {
				wantNode(t, "a call", node.call("ann"), b)
				if waited := time.Since(began); waited != time.Minute+time.Second {
					t.Errorf("a call waited %s", waited)
				}
			})
		}
		synctest.Wait()
		wantNode(t, "a list", c.route(Request{User: "ann", NoHandover: true}), a)
		wantNode(t, "a new user", a.call("bob"), b)
		if err := a.countCall(t.Context(), "ann"); !fault.Is(err, fault.ServerUnavailable) || time.Since(began) > 0 {
			t.Errorf("a late call got %v after %s", err, time.Since(began))
		}
		waiting.Wait()
	})
}

func TestAffinityKeepsUsersOnTheLastNode(t *testing.T) {
	withUsers(t, func(t *testing.T, _ *rig, a, b, c *testNode) {
		a.call("ann")
		for _, node := range []*testNode{a, b, c} {
			node.draining.Store(true)
		}
		wantNode(t, "a call", b.call("ann"), a)
	})
}

func TestAffinityLeavesNoCacheThatNamesTheNode(t *testing.T) {
	withUsers(t, func(t *testing.T, _ *rig, a, b, _ *testNode) {
		a.call("ann")
		b.call("ann")
		a.draining.Store(true)
		a.Leave(t.Context())
		if node, err := b.Locate(t.Context(), Request{User: "ann"}); node != "b" {
			t.Errorf("the user is on %q: %v", node, err)
		}
	})
}

func TestAffinityKeepsOneProcessThroughAnOutage(t *testing.T) {
	withUsers(t, func(t *testing.T, r *rig, a, b, c *testNode) {
		for n := range 20 {
			a.call("old" + strconv.Itoa(n))
		}
		r.down.Store(true)
		time.Sleep(time.Minute)
		for n := range 20 {
			old, fresh := "old"+strconv.Itoa(n), "new"+strconv.Itoa(n)
			elected := c.call(fresh)
			for _, node := range []*testNode{b, c, a} {
				wantNode(t, old, node.call(old), a)
				wantNode(t, fresh, node.call(fresh), elected)
			}
		}
		a.dead.Store(true)
		wantNode(t, "a user of the dead node", b.call("old0"), c.call("old0"))
	})
}

func TestCacheEvictsTheOldestEntryThatNobodyHolds(t *testing.T) {
	c := newCache(3)
	c.acquire("held")
	for _, name := range []string{"ann", "bob", "ann", "cy"} {
		c.release(c.acquire(name), time.Hour)
	}
	for name, want := range map[string]bool{"held": true, "ann": true, "bob": false, "cy": true} {
		if kept := c.find(name) != nil; kept != want {
			t.Errorf("%s is kept: %t", name, kept)
		}
	}
}

package supervisor_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func TestUserScopeGivesEachPrincipalOneProcess(t *testing.T) {
	inBothRevisions(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		equal(t, "processes once it has listed", len(f.program.Running()), 0)
		equal(t, "tools", names(server.Lists.Listing(), catalog.Tools), "echo block")
		ann := f.call(server, user("ann"))
		distinct(t, ann, f.call(server, user("bob")))
		inSession := user("ann")
		inSession.Conversation = "s"
		equal(t, "her process in a session", f.call(server, inSession), ann)
		equal(t, "processes", server.Status().Processes, 2)
	})
}

func TestSessionScopeGivesEachSessionOneProcessThatOpensAsItsClientDid(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server, owner := f.start(perSession), session("a")
		owner.Hello = upstream.Hello{Revision: mcp.WithBatches, Capabilities: []byte(`{"sampling":{},"roots":{},"tasks":{}}`)}
		first, second, common := f.call(server, owner), f.call(server, session("b")), f.call(server, user("ann"))
		distinct(t, first, second, common)
		equal(t, "the process of callers with no session", f.call(server, user("bob")), common)
		opening := first.Requests(mcp.Initialize)[0]
		equal(t, "revision", opening.Text("protocolVersion"), mcp.WithBatches)
		equal(t, "capabilities", opening.Get("capabilities"), `{"sampling":{}}`)

		server.Dismiss("a")
		pass(0)
		equal(t, "the dismissed process has ended", first.Ended(), true)
		equal(t, "the other session's process", f.call(server, session("b")), second)
	})
}

func TestAnIdleProcessEndsAndStartsAgainOnDemand(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		lease := f.acquire(server, user("ann"))
		pass(3*server.Config.IdleTimeout + time.Second)
		process := f.callOn(lease)
		lease.Release()
		pass(server.Config.IdleTimeout - time.Millisecond)
		equal(t, "ended early", process.Ended(), false)
		pass(time.Millisecond)
		equal(t, "ended", process.Ended(), true)
		equal(t, "state", server.Status().State, supervisor.Idle)
		equal(t, "usable", server.Status().State.Usable(), true)
		equal(t, "tools", names(server.Listing(launch.Key{Owner: "ann"}), catalog.Tools), "echo block")
		distinct(t, process, f.call(server, user("ann")))
		equal(t, "restarts", server.Status().Restarts, 0)
	})
}

func TestAProcessThatACallerStillNeedsIsNotIdle(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		process := f.call(server, user("ann"))
		f.observed.setTopics(map[upstream.Topic]bool{{Filter: upstream.ResourceFilter, ID: "note://1"}: true})
		pass(3 * server.Config.IdleTimeout)
		equal(t, "ended while needed", process.Ended(), false)
		f.observed.setTopics(nil)
		pass(server.Config.IdleTimeout)
		equal(t, "ended afterwards", process.Ended(), true)
	})
}

func TestANewHeaderValueReplacesAProcessOnlyForOnePerson(t *testing.T) {
	for _, onePerson := range []bool{false, true} {
		run(t, func(t *testing.T, f *fixture) {
			server := f.start(perUser, func(s *config.Server) {
				s.Env, s.Placeholders = map[string]string{"TOKEN": config.Placeholder("header:X-Token")}, []string{"header:X-Token"}
			})
			sending := func(token string) *launch.Owner {
				owner := user("ann")
				owner.OnePerson, owner.User.Header = onePerson, http.Header{"X-Token": {token}}
				return owner
			}
			first, second := f.call(server, sending("first")), f.call(server, sending("second"))
			pass(0)
			equal(t, "the first value", first.Launch.Server.Env["TOKEN"], "first")
			equal(t, "the second value", second.Launch.Server.Env["TOKEN"], "second")
			equal(t, "the first process has ended", first.Ended(), onePerson)
			_, err := server.Pool.Acquire(t.Context(), user("ann"), instance.MayWrite)
			wantFault(t, err, fault.BadRequest, "X-Token")
		})
	}
}

func TestReplicasShareTheCallsAndCoverForEachOther(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(func(s *config.Server) { s.Replicas = 3 })
		equal(t, "launches", len(f.program.Launches()), 3)
		distinct(t, f.call(server, nil), f.call(server, nil), f.call(server, nil))

		lease := f.acquire(server, nil)
		busy := f.callOn(lease)
		for range 6 {
			distinct(t, busy, f.call(server, nil))
		}
		lease.Release()

		busy.Crash()
		pass(0)
		began := time.Now()
		for range 6 {
			f.call(server, nil)
		}
		equal(t, "time spent waiting for the restart", time.Since(began), 0)
		equal(t, "state", server.Status().State, supervisor.Ready)
	})
}

func TestAProcessEndsWithTheCredentialThatUsedItLast(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server, before, after := f.start(perUser), user("ann"), user("ann")
		var endBefore, endAfter context.CancelFunc
		before.Revoked, endBefore = context.WithCancel(t.Context())
		after.Revoked, endAfter = context.WithCancel(t.Context())
		f.call(server, before)
		process := f.call(server, after)
		endBefore()
		pass(0)
		equal(t, "ended with the earlier one", process.Ended(), false)
		endAfter()
		pass(0)
		equal(t, "ended", process.Ended(), true)
	})
}

func TestAServerThatCannotRunTwiceNamesScopeSharedAndOneThatNeverStartsHasFailed(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		ann := f.call(server, user("ann"))
		f.program.FailStart(errors.New("the port is taken"))
		_, err := server.Pool.Acquire(t.Context(), user("bob"), instance.MayWrite)
		wantFault(t, err, fault.ServerUnavailable, "scope: shared")
		equal(t, "state", server.Status().State, supervisor.Degraded)
		ann.Crash()
		pass(time.Second)
		equal(t, "state", server.Status().State, supervisor.Failed)
	})
}

func TestAServerThatUsersShareIsNotToldThatItMayAsk(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(limitedTo(1))
		equal(t, "capabilities", f.program.Requests(mcp.Initialize)[0].Get("capabilities"), mcp.SilentCapabilities)
	})
}

func TestStrayOutputAndLogNotificationsCannotFloodTheLog(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		process := f.call(f.start(), nil)
		f.observed.take()
		for range 1000 {
			process.Notify(mcp.LogMessage, `{"level":"error","data":"flood"}`)
		}
		pass(0)
		equal(t, "lines", strings.Count(f.observed.take(), "\n"), 101)
	})
}

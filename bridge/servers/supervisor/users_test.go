package supervisor_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

const (
	byTeam         = `env: {WHO: "${claim:team}"}`
	declaredWriter = `{"name":"write","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false,"openWorldHint":false}}`
)

// usersRig is a whole bridge whose callers have identities. Its server "s" keeps notes, and the shared "other" always works.
type usersRig struct {
	*testing.T
	*app.App
	program *servertest.Server
	notes   *servertest.Notes
}

func usersSettings(serverKeys, settings string) string {
	return "auth: {keys: true}\nservers: {s: {command: COMMAND, cwd: /, " + serverKeys +
		"}, other: {command: COMMAND, scope: shared}}\n" + settings
}

func withUsers(t *testing.T, serverKeys string, test func(usersRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := usersRig{T: t, program: newProgram(mcp.LatestHandshake), notes: &servertest.Notes{}}
		r.program.OnLaunch(r.notes.Load)
		r.program.Tool("add", r.notes.Add)
		r.program.DefineTool(declaredWriter, r.notes.Add)
		r.program.Tool("who", func(_ context.Context, call *servertest.Call) (string, error) {
			time.Sleep(100 * time.Millisecond)
			return servertest.Text(call.Process.Launch.Server.Env["WHO"]), nil
		})
		r.App = apptest.Start(t, usersSettings(serverKeys, ""), apptest.Servers{"s": r.program, "other": newProgram(mcp.Stateless)})
		test(r)
	})
}

func member(name, team string) bridge.Caller {
	caller := apptest.User(name)
	caller.Principal.Claims = fmt.Appendf(nil, `{"team":%q}`, team)
	return caller
}

func (r usersRig) do(caller bridge.Caller, tool, note string) (mcp.Result, error) {
	return r.Gateway.Do(r.Context(), apptest.ToolCall(r.T, caller, "s__"+tool, fmt.Sprintf(`{"note":%q}`, note)))
}

func (r usersRig) must(caller bridge.Caller, tool, note string) {
	r.Helper()
	_, err := r.do(caller, tool, note)
	equal(r.T, "error", err, nil)
}

// missing lists the tools, and says what is missing and how long that took.
func (r usersRig) missing(caller bridge.Caller) string {
	r.Helper()
	began := time.Now()
	_, omitted, err := r.Directory.List(r.Context(), &caller, catalog.Tools)
	equal(r.T, "error", err, nil)
	text := ""
	for _, omission := range omitted {
		text += fmt.Sprintf("%s %s ", omission.Server, fault.From(omission.Cause).Code)
	}
	return text + "after " + time.Since(began).String()
}

func (r usersRig) statusFor(caller bridge.Caller) supervisor.Status {
	return r.Directory.Routing().Statuses(&caller)[0]
}

func TestOneUsersCallsWithDifferentValuesAreEachAnsweredUnderTheirOwn(t *testing.T) {
	for _, count := range []int{2, 100} {
		withUsers(t, byTeam, func(r usersRig) {
			r.program.DelayStart(time.Second)
			var calls sync.WaitGroup
			for n := range count {
				calls.Go(func() {
					team := strconv.Itoa(n % 2)
					result, err := r.do(member("ann", team), "who", "")
					equal(t, "reply", fmt.Sprint(result.Texts(), err), "["+team+"] <nil>")
				})
			}
			calls.Wait()
			equal(t, "starts", len(r.program.Launches()), 2)
		})
	}
}

func TestAProcessUnderNewValuesSeesWhatTheLastOneWrote(t *testing.T) {
	for tool, takes := range map[string]time.Duration{"add": time.Second, "write": time.Minute} {
		withUsers(t, byTeam, func(r usersRig) {
			r.notes.Takes = takes
			var calls sync.WaitGroup
			for n := range 6 {
				calls.Go(func() { r.must(member("ann", strconv.Itoa(n%2)), tool, strconv.Itoa(n)) })
				time.Sleep(400 * time.Millisecond)
			}
			calls.Wait()
			equal(t, tool, r.notes.String(), "0 1 2 3 4 5")
		})
	}
}

func TestALongCallDoesNotHoldUpNewValuesAndItsWriteIsSeenAfterwards(t *testing.T) {
	withUsers(t, byTeam, func(r usersRig) {
		r.notes.Takes = time.Minute
		go r.must(member("ann", "old"), "add", "a")
		pass(time.Second)
		began := time.Now()
		r.must(member("ann", "new"), "echo", "")
		equal(t, "the wait", time.Since(began), 2*time.Second)
		pass(time.Minute)
		r.must(member("ann", "new"), "add", "b")
		equal(t, "notes", r.notes.String(), "a b")
	})
}

func TestAReloadsProcessSeesWhatTheOldOneWrote(t *testing.T) {
	for _, scope := range []string{"scope: user", "scope: shared"} {
		for _, takes := range []time.Duration{time.Second, time.Minute} {
			withUsers(t, scope, func(r usersRig) {
				r.notes.Takes = takes
				go r.must(apptest.User("ann"), "add", "a")
				pass(time.Second / 2)
				apptest.Reload(r.T, r.App, usersSettings(scope+", args: [new]", ""))
				r.must(apptest.User("ann"), "echo", "")
				pass(takes)
				r.must(apptest.User("ann"), "add", "b")
				equal(t, scope, r.notes.String(), "a b")
			})
		}
	}
}

func TestASpareNeverBeganBeforeAWrite(t *testing.T) {
	withUsers(t, "sandbox: false, idleTimeout: 1m", func(r usersRig) {
		for _, note := range []string{"a", "b"} {
			r.must(apptest.User("ann"), "add", note)
			pass(10 * time.Second)
		}
		pass(2 * time.Minute)
		launches := len(r.program.Launches())
		r.must(apptest.User("ann"), "add", "c")
		equal(t, "launches for a call that finds a spare", len(r.program.Launches()), launches)
		r.must(apptest.User("bob"), "add", "d")
		equal(t, "notes", r.notes.String(), "a b c d")
	})
}

func TestACallEndsByMaxCallTimeWhereverItWaits(t *testing.T) {
	for name, c := range map[string]struct {
		keys  string
		block func(usersRig)
	}{
		"for a start": {"spare: false", func(r usersRig) { r.program.DelayStart(time.Hour) }},
		"for room":    {"maxProcesses: 1", func(r usersRig) { go func() { _, _ = r.do(apptest.User("bob"), "block", "") }() }},
		"for a turn":  {"concurrency: 1", func(r usersRig) { go func() { _, _ = r.do(apptest.User("bob"), "block", "") }() }},
	} {
		withUsers(t, c.keys, func(r usersRig) {
			c.block(r)
			pass(time.Second)
			apptest.Reload(r.T, r.App, usersSettings(c.keys, "maxCallTime: 10s"))
			began := time.Now()
			_, err := r.do(apptest.User("ann"), "echo", "")
			wantFault(t, err, fault.Timeout, "maxCallTime")
			equal(t, name, time.Since(began), 10*time.Second)
		})
	}
}

type restartSink struct {
	bridge.Silent
	heard *string
}

func (s restartSink) Restarted(server string) { *s.heard += server }

func TestOnlyTheFirstReplyFromASuccessorSaysThatTheServerRestarted(t *testing.T) {
	withUsers(t, "maxProcesses: 1, spare: false", func(r usersRig) {
		heard := ""
		call := func(names ...string) {
			for _, name := range names {
				call := apptest.ToolCall(t, apptest.User(name), "s__echo", "{}")
				call.Sink = restartSink{heard: &heard}
				_, err := r.Gateway.Do(r.Context(), call)
				equal(t, "error", err, nil)
				heard += "."
			}
		}
		call("ann", "ann", "bob", "ann", "ann")
		equal(t, "after an eviction", heard, "...s..")
		r.program.Running()[0].Crash()
		pass(time.Second)
		call("ann")
		pass(time.Hour)
		call("ann")
		equal(t, "after a crash and an idle timeout", heard, "...s..s.s.")
		equal(t, "deletion", r.Users.Remove(r.Context(), "ann", false), nil)
		call("ann")
		equal(t, "for the id's next holder", heard, "...s..s.s..")
	})
}

func TestAListDoesNotWaitForAUsersProcessThatIsSlowFailingOrWithoutRoom(t *testing.T) {
	withUsers(t, byTeam+", maxProcesses: 1, startTimeout: 4s", func(r usersRig) {
		ann, bob := member("ann", "a"), member("bob", "b")
		r.program.DelayStart(time.Hour)
		equal(t, "the first list", r.missing(ann), "s server_starting after 2s")
		equal(t, "the next", r.missing(ann), "s server_starting after 0s")
		for range 5 {
			pass(3 * time.Second)
			equal(t, "once it has failed", r.missing(ann), "s server_unavailable after 0s")
		}
		r.program.DelayStart(0)
		pass(time.Minute)
		r.missing(ann)
		pass(time.Second)
		equal(t, "once it works", r.missing(ann), "after 0s")

		go func() { _, _ = r.do(ann, "block", "") }()
		pass(time.Second)
		equal(t, "with no room", r.missing(bob), "s overloaded after 0s")
	})
}

func TestAnEvictedUserKeepsTheirListsWithoutAProcess(t *testing.T) {
	withUsers(t, byTeam+", maxProcesses: 1", func(r usersRig) {
		r.must(member("ann", "a"), "echo", "")
		r.must(member("bob", "b"), "echo", "")
		equal(t, "her list", r.missing(member("ann", "a")), "after 0s")
		equal(t, "launches", len(r.program.Launches()), 2)
	})
}

func TestAUserWhoLacksAClaimThatEveryServerNeedsGetsAnEmptyList(t *testing.T) {
	withUsers(t, byTeam, func(r usersRig) {
		caller := apptest.User("ann")
		caller.Server = "s"
		equal(t, "the list", r.missing(caller), "s bad_request after 0s")
	})
}

func TestAServerThatFailsForSomeUsersIsDegradedAndTellsOnlyThem(t *testing.T) {
	withUsers(t, byTeam, func(r usersRig) {
		r.must(member("ann", "a"), "echo", "")
		r.program.FailStart(errors.New("no such team"))
		for n := range 5 {
			_, err := r.do(member(strconv.Itoa(n), "x"), "echo", "")
			wantFault(t, err, fault.ServerUnavailable, "no such team")
		}
		pass(time.Minute)
		equal(t, "launches", len(r.program.Launches()), 6)
		equal(t, "health", r.Health.Health(), bridge.Degraded)
		describe := func(s supervisor.Status) string { return fmt.Sprintf("%s %d %.12s", s.State, s.Failing, s.LastExit) }
		equal(t, "for the operator", describe(r.statusFor(bridge.Caller{Principal: auth.Local()})), "degraded 5 no such team")
		equal(t, "for one of them", describe(r.statusFor(member("0", "x"))), "failed 0 no such team")
		equal(t, "for the one", describe(r.statusFor(member("ann", "a"))), "ready 0 ")
		equal(t, "for a newcomer", describe(r.statusFor(member("bob", "b"))), "idle 0 ")
	})
}

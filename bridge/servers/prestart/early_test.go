package prestart_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/prestart"
)

const (
	oneServer    = "servers: {a: {" + own + "}}"
	threeServers = "servers: {a: {" + own + ", args: [a]}, b: {" + own + ", args: [b]}, c: {" + own + ", args: [c]}}"
	// The users of a team can write the same files.
	teamServer = `servers: {a: {command: COMMAND, cwd: /, sandbox: {write: [/tmp]}, env: {TEAM: "${claim:team}"}}}`
)

func TestEarlyProcessServesItsOwnUserAtOnce(t *testing.T) {
	run(t, oneServer, func(r *rig) {
		ann := apptest.User("ann")
		r.arrive(ann)
		ann.Connection = "tab"
		equal(t, "bob waits", r.call(apptest.User("bob"), "a__add", "b"), startTakes)
		equal(t, "ann waits", r.call(ann, "a__read", ""), 0)
		r.arrive(ann)
		r.wantRunning("a:ann a:bob")
		equal(t, "outcomes", r.EarlyStarts(), prestart.Outcomes{Ready: 1, None: 1})
	})
}

func TestEarlyStartIsTakenOverByItsCall(t *testing.T) {
	run(t, oneServer, func(r *rig) {
		r.mint(apptest.User("ann"))
		pass(startTakes / 2)
		if waited := r.call(apptest.User("ann"), "a__read", ""); waited >= startTakes {
			t.Errorf("the call waited %s", waited)
		}
		pass(5 * time.Minute)
		r.wantRunning("a:ann")
	})
}

func TestEarlyProcessEndsAMinuteAfterTheLastSign(t *testing.T) {
	run(t, oneServer, func(r *rig) {
		r.arrive(apptest.User("ann"))
		pass(45 * time.Second)
		r.arrive(apptest.User("ann"))
		pass(45 * time.Second)
		r.wantRunning("a:ann")
		pass(15 * time.Second)
		r.wantRunning("")
		equal(t, "the call waits", r.call(apptest.User("ann"), "a__read", ""), startTakes)
	})
}

func TestEarlyStartsFollowRightsHabitsAndPages(t *testing.T) {
	run(t, "toolsets: {only: [c__*]}\n"+threeServers, func(r *rig) {
		narrow, bob := apptest.User("narrow"), apptest.User("bob")
		narrow.Principal.Toolsets = []string{"only"}
		r.arrive(narrow)
		r.Expect(&narrow, "a")
		r.call(apptest.User("ann"), "b__read", "")
		r.arrive(bob)
		r.wantRunning("b:ann b:bob c:narrow")
		r.Expect(&bob, "a")
		pass(2 * startTakes)
		r.wantRunning("a:bob b:ann b:bob c:narrow")
	})
}

func TestEarlyStartsAreOffWhereTheyCannotApply(t *testing.T) {
	for _, server := range []string{own + ", spare: false", `command: COMMAND, cwd: /, env: {KEY: "${header:X-Key}"}`} {
		run(t, "servers: {a: {"+server+"}}", func(r *rig) {
			r.arrive(apptest.User("ann"))
			r.wantRunning("")
		})
	}
}

func TestEarlyProcessServesOnlyItsOwnValues(t *testing.T) {
	run(t, teamServer, func(r *rig) {
		r.arrive(inTeam("ann", "red"))
		r.arrive(inTeam("ann", "blue"))
		r.wantRunning("a:ann")
		equal(t, "the team ahead", r.servers["a"].Running()[0].Launch.Server.Env["TEAM"], "blue")
		r.call(inTeam("ann", "green"), "a__read", "")
		r.wantRunning("a:ann")
		equal(t, "the team that served", r.servers["a"].Running()[0].Launch.Server.Env["TEAM"], "green")
	})
}

func TestEarlyProcessNeverMissesAWriteToItsFiles(t *testing.T) {
	run(t, teamServer, func(r *rig) {
		r.notes.Takes = 10 * time.Second
		r.arrive(inTeam("before", "red"))
		var writing sync.WaitGroup
		writing.Go(func() { r.call(inTeam("writer", "red"), "a__add", "1") })
		pass(2 * startTakes)
		r.arrive(inTeam("during", "red"))
		writing.Wait()
		r.wantRunning("a:writer")
		r.call(inTeam("during", "red"), "a__add", "2")
		r.call(inTeam("before", "red"), "a__add", "3")
		equal(t, "notes", r.notes.String(), "1 2 3")
	})
}

func TestEarlyStartWaitsForIdleCoresAndThenGivesUp(t *testing.T) {
	run(t, oneServer, func(r *rig) {
		r.isBusy.Store(true)
		r.mint(apptest.User("old"))
		pass(time.Minute)
		r.arrive(apptest.User("new"))
		r.wantRunning("")
		r.isBusy.Store(false)
		pass(5 * startTakes)
		r.wantRunning("a:new")
	})
}

func TestEarlyProcessEvictsNobodyAndIsEvictedFirst(t *testing.T) {
	run(t, fmt.Sprintf("processMemory: %d\n%s", 2*processSize, oneServer), func(r *rig) {
		r.call(apptest.User("ann"), "a__read", "")
		r.arrive(apptest.User("bob"))
		r.arrive(apptest.User("cy"))
		r.wantRunning("a:ann a:bob")
		r.call(apptest.User("dee"), "a__read", "")
		r.wantRunning("a:ann a:dee")
	})
}

func TestAThousandTokensHoldUpNoCall(t *testing.T) {
	run(t, oneServer, func(r *rig) {
		began := time.Now()
		for user := range 1000 {
			r.mint(apptest.User(strconv.Itoa(user)))
		}
		equal(t, "minting takes", time.Since(began), 0)
		pass(startTakes / 2)
		var calls sync.WaitGroup
		for _, name := range []string{"ann", "bob"} {
			calls.Go(func() { equal(t, name+" waits", r.call(apptest.User(name), "a__read", ""), startTakes) })
		}
		calls.Wait()
		pass(2 * time.Minute)
		r.wantRunning("a:ann a:bob")
		if launches := len(r.servers["a"].Launches()); launches > 40 {
			t.Errorf("%d launches", launches)
		}
	})
}

func TestEarlyFailureIsNobodysNewsAndIsNotRepeated(t *testing.T) {
	run(t, oneServer, func(r *rig) {
		server, ann := r.servers["a"], apptest.User("ann")
		before := len(server.Launches())
		server.FailStart(errors.New("broken"))
		r.arrive(ann)
		r.arrive(ann)
		equal(t, "tries", len(server.Launches())-before, 1)
		equal(t, "health", r.Health.Health(), bridge.Healthy)
		equal(t, "last exit", r.Directory.Routing().Statuses(&ann)[0].LastExit, "")
		server.FailStart(nil)
		equal(t, "the call waits", r.call(ann, "a__read", ""), startTakes)
	})
}

func TestEarlyProcessEndsWithWhatItWasStartedFor(t *testing.T) {
	for name, end := range map[string]func(*rig, context.CancelFunc) error{
		"revocation": func(_ *rig, revoke context.CancelFunc) error {
			revoke()
			pass(0)
			return nil
		},
		"deletion": func(r *rig, _ context.CancelFunc) error { return r.Users.Remove(r.t.Context(), "ann", false) },
		"restart": func(r *rig, _ context.CancelFunc) error {
			return r.Directory.Routing().ServerNamed("a").Restart(r.t.Context(), time.Second)
		},
		"reload": func(r *rig, _ context.CancelFunc) error {
			apptest.Reload(r.t, r.App, "auth: {keys: true}\nservers: {a: {"+own+", args: [new]}}")
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, oneServer, func(r *rig) {
				revoked, revoke := context.WithCancel(r.t.Context())
				defer revoke()
				ann := apptest.User("ann")
				ann.Principal.Revoked = revoked
				r.arrive(ann)
				r.wantRunning("a:ann")
				equal(t, "error", end(r, revoke), nil)
				r.wantRunning("")
			})
		})
	}
}

func TestDeletionForgetsSignsAndHabits(t *testing.T) {
	run(t, threeServers, func(r *rig) {
		ann := apptest.User("ann")
		r.call(ann, "c__read", "")
		r.isBusy.Store(true)
		r.mint(ann)
		equal(t, "error", r.Users.Remove(r.t.Context(), "ann", false), nil)
		r.isBusy.Store(false)
		pass(5 * startTakes)
		r.wantRunning("")
		r.arrive(ann)
		r.wantRunning("a:ann b:ann c:ann")
	})
}

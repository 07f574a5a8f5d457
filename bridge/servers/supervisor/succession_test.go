package supervisor_test

import (
	"errors"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func TestARecoveryThatHasNoRoomDoesNotHoldUpItsOwnersNewValues(t *testing.T) {
	withUsers(t, byTeam+", maxProcesses: 1", func(r usersRig) {
		r.must(member("ann", "old"), "echo", "")
		r.program.Running()[0].Crash()
		pass(0)
		r.must(member("bob", "b"), "echo", "")
		pass(time.Second)
		began := time.Now()
		r.must(member("ann", "new"), "echo", "")
		equal(t, "the wait", time.Since(began), 0)
	})
}

func TestACallThatComesDuringAReloadStillFollowsTheOldProcess(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		writing := f.acquire(f.start(), nil)
		settings := servertest.Settings("f")
		settings.Args = []string{"new"}
		f.Apply([]config.Server{settings}, func(next []*supervisor.Server) {
			go f.call(next[0], nil)
			synctest.Wait()
		})
		pass(time.Second)
		equal(t, "launches while the old process writes", len(f.program.Launches()), 1)
		writing.Release()
		pass(time.Second)
		equal(t, "launches afterwards", len(f.program.Launches()), 2)
	})
}

func TestASuccessorWaitsForManyBusyProcessesAtOnce(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		for n := range 30 {
			defer f.acquire(server, user(strconv.Itoa(n))).Release()
		}
		pass(time.Second)
		began := time.Now()
		f.call(f.start(), nil)
		equal(t, "the wait", time.Since(began), 2*time.Second)
	})
}

func TestASpareNeverBeganBeforeATasksWrite(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser, withSpare)
		lease := f.acquire(server, user("ann"))
		collect := lease.Hold()
		lease.Release()
		pass(time.Minute)
		equal(t, "processes while the task runs", len(f.program.Running()), 1)
		collect()
		pass(time.Minute)
		equal(t, "processes afterwards", len(f.program.Running()), 2)

		lease = f.acquire(server, user("ann"))
		lease.Hold()
		lease.Release()
		server.Dismiss("ann")
		pass(time.Minute)
		equal(t, "spares once the task's process has ended", len(f.program.Running()), 1)
	})
}

func TestAProcessThatRanBesideATaskIsReplacedAfterIt(t *testing.T) {
	withUsers(t, byTeam, func(r usersRig) {
		old := member("ann", "old")
		lease, err := r.Directory.Routing().ServerNamed("s").Pool.Acquire(r.Context(), old.ProcessOwner(), instance.MayWrite)
		equal(t, "error", err, nil)
		collect := lease.Hold()
		lease.Release()
		r.must(member("ann", "new"), "echo", "")
		pass(time.Minute)
		collect()
		pass(time.Second)
		r.must(member("ann", "new"), "echo", "")
		equal(t, "launches", len(r.program.Launches()), 3)
	})
}

func TestAWriterIsServedAlthoughTheStaleProcessNeverFallsIdle(t *testing.T) {
	withUsers(t, "scope: shared", func(r usersRig) {
		ann := member("ann", "a")
		r.notes.Takes = 10 * time.Second
		go r.must(ann, "add", "a")
		pass(time.Second)
		apptest.Reload(r.T, r.App, usersSettings("scope: shared, args: [new]", ""))
		var calls sync.WaitGroup
		defer calls.Wait()
		calls.Go(func() {
			for range 2000 {
				calls.Go(func() { r.must(ann, "who", "") })
				time.Sleep(60 * time.Millisecond)
			}
		})
		pass(20 * time.Second)
		began := time.Now()
		r.must(ann, "write", "b")
		equal(t, "the call took", time.Since(began).Round(time.Second), r.notes.Takes)
		equal(t, "notes", r.notes.String(), "a b")
	})
}

func TestAListThatWaitsForRoomHoldsABusyUsersCallsBackOnlyBriefly(t *testing.T) {
	withUsers(t, byTeam+", maxProcesses: 1", func(r usersRig) {
		ann := member("ann", "a")
		lease, err := r.Directory.Routing().ServerNamed("s").Pool.Acquire(r.Context(), ann.ProcessOwner(), instance.ReadOnly)
		equal(t, "error", err, nil)
		defer lease.Release()
		r.missing(member("bob", "b"))
		var longest time.Duration
		for end := time.Now().Add(20 * time.Minute); time.Now().Before(end); pass(time.Second) {
			began := time.Now()
			r.must(ann, "echo", "")
			longest = max(longest, time.Since(began))
		}
		if longest > 30*time.Second {
			t.Errorf("a call waited %s", longest)
		}
	})
}

func TestACallUnderOldValuesDoesNotUndoWhatTheNewOnesWrote(t *testing.T) {
	withUsers(t, byTeam, func(r usersRig) {
		go func() { _, _ = r.do(member("ann", "old"), "block", "") }()
		pass(time.Second)
		r.must(member("ann", "new"), "add", "a")
		r.must(member("ann", "old"), "add", "b")
		equal(t, "notes", r.notes.String(), "a b")
	})
}

func TestASharedProcessThatMissedAWriteTakesNoCallThatMayUndoIt(t *testing.T) {
	withUsers(t, "scope: shared", func(r usersRig) {
		ann := member("ann", "a")
		r.notes.Takes = 10 * time.Second
		go r.must(ann, "add", "a")
		pass(time.Second)
		apptest.Reload(r.T, r.App, usersSettings("scope: shared, args: [new]", ""))
		go func() { _, _ = r.do(ann, "block", "") }()
		pass(12 * time.Second)
		r.must(ann, "add", "b")
		equal(t, "notes", r.notes.String(), "a b")
	})
}

func TestAServerWhoseLongCallsOverlapSettlesAfterAReload(t *testing.T) {
	withUsers(t, "scope: shared, callTimeout: 10m", func(r usersRig) {
		r.notes.Takes = 20 * time.Second
		var calls sync.WaitGroup
		for n := range 200 {
			if n == 5 {
				apptest.Reload(r.T, r.App, usersSettings("scope: shared, callTimeout: 10m, args: [new]", ""))
			}
			calls.Go(func() { r.must(member("ann", "a"), "add", "a") })
			pass(3 * time.Second)
		}
		calls.Wait()
		equal(t, "launches, whose waits are 2, 8 and 32 s", len(r.program.Launches()), 5)
	})
}

func TestACallBehindItsOwnersStartThatHasNoRoomIsToldSo(t *testing.T) {
	withUsers(t, byTeam+", maxProcesses: 1", func(r usersRig) {
		lease, err := r.Directory.Routing().ServerNamed("s").Pool.Acquire(r.Context(), new(member("bob", "b")).ProcessOwner(),
			instance.ReadOnly)
		equal(t, "error", err, nil)
		defer lease.Release()
		r.missing(member("ann", "old"))
		_, err = r.do(member("ann", "new"), "echo", "")
		wantFault(t, err, fault.Overloaded, "maxProcesses")
	})
}

func TestAFailureUnderValuesThatTheirOwnerHasMendedIsForgotten(t *testing.T) {
	withUsers(t, byTeam, func(r usersRig) {
		r.program.FailStart(errors.New("no such team"))
		_, err := r.do(member("ann", "wrong"), "echo", "")
		wantFault(t, err, fault.ServerUnavailable, "no such team")
		r.program.FailStart(nil)
		r.must(member("ann", "right"), "echo", "")
		pass(0)
		equal(t, "health", r.Health.Health(), bridge.Healthy)
		equal(t, "protocol", r.statusFor(member("ann", "right")).Protocol, mcp.LatestHandshake)
	})
}

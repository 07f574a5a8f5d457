package supervisor_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func TestACrashFailsTheCallsInFlightAndTheNextCallWorks(t *testing.T) {
	inBothRevisions(t, func(t *testing.T, f *fixture) {
		server := f.start()
		lease := f.acquire(server, nil)
		defer lease.Release()
		first, second := lease.Conn.Start(toolCall("block")), lease.Conn.Start(toolCall("block"))
		f.program.Running()[0].Crash()
		pass(0)
		wantFault(t, first.Take().Err, fault.ServerFailed, "exit status 1")
		wantFault(t, second.Take().Err, fault.ServerFailed, "exit status 1")
		equal(t, "state", server.Status().State, supervisor.Restarting)

		equal(t, "calls that the new process got", len(f.call(server, nil).Requests(mcp.CallTool)), 1)
		equal(t, "state", server.Status().State, supervisor.Ready)
		equal(t, "restarts", server.Status().Restarts, 1)
		equal(t, "last exit", server.Status().LastExit, "exit status 1")
	})
}

func TestFailedStartsBackOffUpToThirtySecondsAndThenRecover(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.FailStart(errors.New("refusing to start"))
		server := f.start()
		pass(5 * time.Minute)
		launches := f.program.Launches()
		if len(launches) < 15 {
			t.Fatalf("only %d launches", len(launches))
		}
		longest := 100 * time.Millisecond
		for i, launch := range launches[1:] {
			if pause := launch.Started.Sub(launches[i].Started); pause > longest || pause < longest*3/4 {
				t.Errorf("pause %d was %s, want a little under %s", i, pause, longest)
			}
			longest = min(2*longest, 30*time.Second)
		}

		pass(time.Until(server.Status().NextRestart))
		status := server.Status()
		equal(t, "state", status.State, supervisor.Failed)
		equal(t, "launches at the time announced", len(f.program.Launches()), len(launches)+1)
		_, err := server.Pool.Acquire(t.Context(), nil, instance.MayWrite)
		wantFault(t, err, fault.ServerUnavailable, "refusing to start")
		equal(t, "retry after", fault.From(err).RetryAfter, time.Until(status.NextRestart))

		f.program.FailStart(nil)
		pass(30 * time.Second)
		equal(t, "state", server.Status().State, supervisor.Ready)
		f.call(server, nil)
	})
}

func TestAnExitDuringTheStartIsReportedWithItsStderr(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.Handle(mcp.Initialize, func(_ context.Context, call *servertest.Call) (string, error) {
			call.Process.Launch.Stderr("refusing to start")
			call.Process.Crash()
			return "", nil
		})
		status := f.start().Status()
		equal(t, "state", status.State, supervisor.Failed)
		equal(t, "last exit", status.LastExit, "it ended while starting: exit status 1")
		contains(t, strings.Join(status.Stderr, "\n"), "refusing to start")
	})
}

func TestACallSitsOutOnlyOneFailedStart(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.FailStart(errors.New("refusing to start"))
		_, err := f.start().Pool.Acquire(t.Context(), nil, instance.MayWrite)
		wantFault(t, err, fault.ServerUnavailable, "refusing to start")
		equal(t, "launches", len(f.program.Launches()), 2)
	})
}

func TestARestartIsQuickAgainOnceAProcessHasWorkedOrLasted(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start()
		crash := func() (pause time.Duration) {
			f.program.Running()[0].Crash()
			pass(0)
			pause = time.Until(server.Status().NextRestart)
			pass(pause)
			return pause
		}
		for proof, prove := range map[string]func(){
			"a call":      func() { f.call(server, nil) },
			"a long life": func() { pass(11 * time.Second) },
		} {
			crash()
			crash()
			equal(t, "a crash loop slows down", crash() >= 300*time.Millisecond, true)
			prove()
			equal(t, "quick after "+proof, crash() <= 100*time.Millisecond, true)
		}
	})
}

func TestAProcessThatStaysSilentAfterATimeoutIsRestarted(t *testing.T) {
	for callTimeout, silence := range map[time.Duration]time.Duration{
		2 * time.Second: 5 * time.Second, time.Minute: time.Minute, time.Hour: 5 * time.Minute,
	} {
		inBothRevisions(t, func(t *testing.T, f *fixture) {
			server := f.start(func(s *config.Server) { s.CallTimeout = callTimeout })
			stuck := f.call(server, nil)
			stuck.Hang()
			f.timeOut(server, "echo")
			pass(silence - time.Millisecond)
			equal(t, "ended early", stuck.Ended(), false)
			pass(time.Second)
			equal(t, "ended", stuck.Ended(), true)
			equal(t, "state", server.Status().State, supervisor.Ready)
			equal(t, "restarts", server.Status().Restarts, 1)
			contains(t, server.Status().LastExit, "stopped answering")
			equal(t, "calls that the new process got", len(f.call(server, nil).Requests(mcp.CallTool)), 1)
		})
	}
}

func TestOneSlowToolIsNoReasonToRestart(t *testing.T) {
	inBothRevisions(t, func(t *testing.T, f *fixture) {
		server := f.start(func(s *config.Server) { s.CallTimeout = 2 * time.Second })
		process := f.call(server, nil)
		for range 4 {
			f.timeOut(server, "block")
		}
		pass(time.Hour)
		equal(t, "cancellations", len(process.Requests(mcp.Cancelled)), 4)
		equal(t, "process", f.call(server, nil), process)
	})
}

func TestCloseEndsEveryProcessWhateverItIsDoing(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		replaced := f.acquire(f.start(), nil)
		defer replaced.Release()
		pending := replaced.Conn.Start(toolCall("block"))
		f.program.DelayStart(time.Hour)
		starting := f.start(perUser)
		pass(5 * time.Second)
		equal(t, "processes", len(f.program.Running()), 2)

		began := time.Now()
		f.Close()
		equal(t, "time taken", time.Since(began), 0)
		equal(t, "processes", len(f.program.Running()), 0)
		wantFault(t, pending.Take().Err, fault.ServerFailed, "shutting down")
		_, err := starting.Pool.Acquire(t.Context(), user("ann"), instance.MayWrite)
		equal(t, "a later call", err, instance.ErrRetired)
	})
}

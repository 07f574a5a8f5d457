package jobs_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

// addOnly is a table that takes any key, and panics at all else.
type addOnly struct{ storage.Table }

func (addOnly) Add(context.Context, string, []byte, time.Duration) ([]byte, error) { return nil, nil }

func (a addOnly) Of(string) storage.Table { return a }

func addOnlyTables(string, int) storage.Table { return addOnly{} }

func TestRepeatsOfAKeyRunTheToolOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		var callers sync.WaitGroup
		started := make([]*jobs.Job, 50)
		for i := range started {
			callers.Go(func() { started[i], _ = r.try("slow", `{"a":1,"b":2}`, "k") })
		}
		callers.Wait()
		r.check(r.runner.AwaitEndings(r.Context()))
		for _, job := range started {
			r.want(job.ID, r.start("slow", `{"b": 2, "a": 1}`, "k").ID)
		}
		r.wantFault(errorOf(r.try("slow", `{"a":2}`, "k")), fault.InvalidArguments, "Idempotency-Key")
		r.wantFault(errorOf(r.try("echo", `{"a":1,"b":2}`, "k")), fault.InvalidArguments, "Idempotency-Key")
		r.want(r.runs(), 1)
		r.want(r.listed("status"), "[completed]")
		r.wantEvents("progress", "log", "tool_result")
	})
}

func TestARefusedCallGivesUpItsKeyAndKeysArePrivate(t *testing.T) {
	withRig(t, func(r *rig) {
		r.wantFault(r.start("typed", `{}`, "k").AwaitAdmission(r.Context()), fault.InvalidArguments, "")
		r.want(shown(r.start("typed", `{"n":1}`, "k"), "status"), "completed")
		r.want(shown(r.as("bob").start("typed", `{"n":2}`, "k"), "status"), "completed")
		r.want(r.runs(), 2)
	})
}

func TestAFailedCallGivesUpItsKeyOnlyIfItReachedNoServer(t *testing.T) {
	for code, runsAgain := range map[fault.Code]bool{fault.ServerUnavailable: true, fault.ServerFailed: false} {
		withRig(t, func(r *rig) {
			r.configure(func(o *jobs.Options) {
				o.Gateway = gatewayFunc(func(context.Context, *bridge.Call) (mcp.Result, error) {
					return mcp.Result{}, fault.New(code, "no")
				})
			})
			first := r.start("echo", `{}`, "k")
			r.want(r.start("echo", `{}`, "k") != first, runsAgain)
		})
	}
}

func TestAKeyIsHeldWhileItsJobRunsAndThenForTheRetention(t *testing.T) {
	withBridge(t, mcp.LatestHandshake, "maxRetention: 10s", func(r *rig) {
		r.runner = r.app.Jobs
		first := r.start("slow", `{}`, "k")
		sleep(30 * time.Second)
		r.want(r.start("slow", `{}`, "k").ID, first.ID)
		r.check(errorOf(first.Outcome(r.Context())))
		sleep(9 * time.Second)
		r.want(r.start("slow", `{}`, "k").ID, first.ID)
		sleep(2 * time.Second)
		r.wantFault(errorOf(r.find(first.ID)), fault.NotFound, "")
		r.check(errorOf(r.start("slow", `{}`, "k").Outcome(r.Context())))
		r.want(r.runs(), 2)
	})
}

func TestARepeatIsRefusedOnceItsOutcomeIsGone(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start("echo", `{}`, "k")
		sleep(time.Hour)
		r.wantFault(errorOf(r.try("echo", `{}`, "k")), fault.Conflict, "no longer kept")
		r.want(r.runs(), 1)
	})
}

func TestAPanicOverAKeyLeavesNoJob(t *testing.T) {
	withRig(t, func(r *rig) {
		r.configure(func(o *jobs.Options) { o.Tables = func(string, int) storage.Table { return nil } })
		r.wantFault(errorOf(r.try("echo", `{}`, "k")), fault.Internal, "")
		r.check(r.runner.AwaitEndings(r.Context()))
		r.want(len(r.listed("id")), 0)
	})
}

func TestACallThatAReloadDeniesBeforeItRunsGivesUpItsKey(t *testing.T) {
	withRig(t, func(r *rig) {
		r.server.DelayStart(time.Second)
		apptest.Reload(r, r.app, "servers: {s: {command: COMMAND, args: [a]}}")
		first := r.start("echo", `{}`, "k")
		apptest.Reload(r, r.app, "servers: {s: {command: COMMAND, args: [b], deny: [echo]}}")
		r.wantFault(errorOf(first.Outcome(r.Context())), fault.Denied, "")
		apptest.Reload(r, r.app, "servers: {s: {command: COMMAND, args: [c]}}")
		r.check(errorOf(r.start("echo", `{}`, "k").Outcome(r.Context())))
	})
}

// lostReplies is a table whose writes happen, although their callers are told that it is down.
type lostReplies struct {
	storage.Table
	down *atomic.Bool
}

var errDown = fault.New(fault.ServerUnavailable, "down")

func (l lostReplies) Of(owner string) storage.Table { return lostReplies{l.Table.Of(owner), l.down} }

func (l lostReplies) Add(ctx context.Context, key string, value []byte, ttl time.Duration) ([]byte, error) {
	existing, err := l.Table.Add(ctx, key, value, ttl)
	if l.down.Load() {
		return nil, errDown
	}
	return existing, err
}

func (l lostReplies) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	if l.down.Load() {
		return false, errDown
	}
	return l.Table.Swap(ctx, key, old, value, ttl)
}

func TestAnOutageNeitherUsesUpAKeyThatRanNothingNorFreesOneThatDid(t *testing.T) {
	withRig(t, func(r *rig) {
		var down atomic.Bool
		r.configure(func(o *jobs.Options) {
			o.Tables = func(name string, limit int) storage.Table { return lostReplies{storage.InMemory(name, limit), &down} }
		})
		r.start("slow", `{}`, "ran")
		down.Store(true)
		r.wantFault(errorOf(r.try("echo", `{}`, "refused")), fault.ServerUnavailable, "down")
		sleep(2 * time.Hour)
		down.Store(false)
		r.want(shown(r.start("echo", `{}`, "refused"), "status"), "completed")
		r.wantFault(errorOf(r.try("slow", `{}`, "ran")), fault.Conflict, "has run")
		r.want(r.runs(), 2)
	})
}

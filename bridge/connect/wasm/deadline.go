package wasm

import (
	"context"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

// spinGrace is how long a guest has to give up a call that timed out.
const spinGrace = time.Second

// activity holds when a guest last did each thing other than compute, as times since it started.
type activity struct {
	started              time.Time
	paused               atomic.Bool
	resumed, read, wrote atomic.Int64
}

func (a *activity) mark(moment *atomic.Int64) { moment.Store(int64(time.Since(a.started))) }

func (a *activity) since(moment *atomic.Int64) time.Duration {
	return time.Since(a.started) - time.Duration(moment.Load())
}

// pause counts the guest as waiting until resume is called.
func (a *activity) pause() (resume func()) {
	a.paused.Store(true)
	return func() {
		a.mark(&a.resumed)
		a.paused.Store(false)
	}
}

// busyFor is how long the guest has computed without a pause.
func (a *activity) busyFor() time.Duration {
	if a.paused.Load() {
		return 0
	}
	return a.since(&a.resumed)
}

// TimedOut tells the guest's watch that a call has passed its deadline.
func (g *Guest) TimedOut() { g.activity.mark(&g.timedOut) }

// watch stops a guest that computes beyond what any call could still be waiting for.
func (g *Guest) watch(ctx context.Context) {
	for wait.Sleep(ctx, spinGrace/2) == nil {
		busy, late := g.activity.busyFor(), g.activity.since(&g.timedOut)
		// It has not paused since the timeout, and no younger call or progress explains that.
		silent := g.activity.since(&g.activity.wrote) >= spinGrace
		overran := g.timedOut.Load() != 0 && late >= spinGrace && busy >= max(late, g.spec.CallTimeout) && silent
		abandoned := min(busy, g.activity.since(&g.activity.read)) >= g.spec.MaxCallTime+spinGrace
		if overran || abandoned {
			g.kill(fault.Exhausted("time", "the module was stopped at its deadline: it computed for %s without a pause; "+
				"raise callTimeout or maxCallTime if it needs longer",
				busy.Round(time.Second)))
			return
		}
	}
}

package instance

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// stableAfter is how long a process that gets no calls must last for its next restart to be quick again.
	stableAfter = 10 * time.Second
	// freshFor lets a call that waited for a process's lists come back with its request, before that can be evicted.
	freshFor = 250 * time.Millisecond
)

// runner is the goroutine of an instance. It does all that takes time, and reports each outcome to the machine.
type runner struct {
	Options
	instance   *Instance
	starter    launch.Starter
	backoff    time.Duration
	hasStarted bool
	// wasFailing is what the observer was last told.
	wasFailing bool
}

func (r *runner) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !r.instance.Plan.IsPermanent() {
		go r.expireWhenIdle(ctx)
	}
	for current := r.awaitDemand(ctx); current != nil; current = r.awaitDemand(ctx) {
		r.try(current)
		current.abort(nil)
		r.instance.update(func(m *machine) {
			m.state, m.attempt = Idle, nil
			m.failure.NextStart = time.Time{}
		})
		close(current.done)
	}
}

// awaitDemand begins the next attempt, or returns nil if there will be none.
func (r *runner) awaitDemand(ctx context.Context) (next *attempt) {
	isRetry := false
	_ = r.instance.await(ctx, func(m *machine) bool { // next stays nil when ctx ends
		if m.isWanted() && ctx.Err() == nil {
			next = &attempt{done: make(chan struct{})}
			next.ctx, next.abort = context.WithCancelCause(ctx)
			isRetry = m.begin(next)
		}
		return next != nil || m.retired
	})
	if isRetry {
		r.Observer.Retrying(r.instance)
	}
	return next
}

func (r *runner) try(current *attempt) {
	p, listing, err := r.start(current)
	switch {
	case err == nil:
		r.serve(current, p, listing)
	case current.ctx.Err() != nil:
	case fault.Is(err, fault.SignInRequired):
		r.refuse(fault.From(err))
	default:
		failure := Failure{Reason: err.Error()}
		if start, ok := errors.AsType[*launch.StartError](err); ok {
			failure.Explanation = start.Explanation
		}
		r.fail(current, failure, false)
	}
}

// start gets a process, and reads its lists.
func (r *runner) start(current *attempt) (*process, *catalog.Listing, error) {
	i := r.instance
	upkeep := &Upkeep{
		Lists: lists.NewTracker(), log: r.Output.Logger,
		topics:     func() map[upstream.Topic]bool { return r.Observer.Topics(i) },
		pingWanted: make(chan struct{}, 1), topicsChanged: make(chan struct{}, 1),
	}
	request := launch.Request{Plan: i.Plan, Occupant: occupant{i, current}, IsFirst: !r.hasStarted}
	request.Notify = func(method string, params []byte) {
		if !upkeep.Lists.Notified(method) {
			r.Observer.Notified(i, method, params)
		}
	}
	r.hasStarted = true
	started, err := r.starter.Start(current.ctx, request)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := launch.WithStartTimeout(current.ctx, i.Plan)
	defer cancel()
	upkeep.conn, upkeep.plan = started.Conn, r.planOf(started)
	upkeep.subscriptions = upstream.Subscribe(ctx, started.Conn, upkeep.TopicsChanged)
	listing, err := upkeep.Lists.ReadFirst(ctx, r.readerOf(started))
	if err != nil {
		return nil, nil, started.Abandon(err)
	}
	started.Stderr.Release()
	return &process{Process: started, upkeep: upkeep, handoverWithin: handoverWithin}, listing, nil
}

func (r *runner) reportStatus() {
	r.Observer.StatusChanged(r.instance, r.wasFailing)
	r.wasFailing = r.instance.Status().IsFailing
}

func (r *runner) readerOf(p *launch.Process) lists.Reader {
	return lists.Reader{Conn: p.Conn, Plan: r.planOf(p), Log: r.Output.Limited}
}

// planOf is the instance's plan, with a Redact that also knows the user's secrets.
func (r *runner) planOf(p *launch.Process) *launch.Plan {
	plan := *r.instance.Plan
	plan.Redact = p.Redact
	return &plan
}

func (r *runner) publish(listing *catalog.Listing, announced []catalog.Kind) {
	r.Observer.Listed(r.instance, listing, announced, r.instance.listing.Store)
}

// serve offers a process to callers until it has ended.
func (r *runner) serve(current *attempt, p *process, listing *catalog.Listing) {
	i, readyAt := r.instance, time.Now()
	r.publish(listing, nil)
	i.update(func(m *machine) { m.markReady(p, i.Plan) })
	r.Observer.Started(i)
	r.reportStatus()

	ctx, cancel := context.WithCancel(current.ctx)
	var background sync.WaitGroup
	background.Go(func() { p.upkeep.Lists.Follow(ctx, r.readerOf(p.Process), listing, r.publish) })
	background.Go(func() { r.endFreshness(ctx, p) })
	cause := p.upkeep.run(ctx)
	cancel()
	stopReason := r.close(p, cause)
	background.Wait()

	if p.Conn.Worked() || time.Since(readyAt) > stableAfter {
		r.backoff = firstBackoff
	}
	if current.ctx.Err() == nil {
		r.fail(current, Failure{Reason: p.Redact(cause.Error()), Crashed: true}, p.Conn.Worked())
		return
	}
	i.update(func(m *machine) { m.process = nil })
	r.reportStatus()
	if stopReason != "" {
		r.Observer.Lost(i, stopReason)
	}
}

func (r *runner) endFreshness(ctx context.Context, p *process) {
	if wait.Sleep(ctx, freshFor) != nil {
		return
	}
	// On a busy machine, those who waited may not have run yet.
	_ = r.instance.await(ctx, func(m *machine) bool { return m.waiting == 0 || !m.accepts(Writes) })
	r.instance.update(func(*machine) { p.isFresh = false })
	r.DemandChanged()
}

// close ends the process, and returns what its owner is to be told if the bridge chose that.
func (r *runner) close(p *process, cause error) (stopReason string) {
	var mayWrite bool
	r.instance.update(func(m *machine) {
		m.state = Stopping
		mayWrite, stopReason = p.mayHaveWritten, p.stopReason
	})
	if mayWrite { // it may save its state as it exits
		r.Writes.BeginWrite()
		defer r.Writes.EndWrite()
	}
	p.Conn.CloseBecause(cause)
	return stopReason
}

// refuse turns the waiting callers away, since trying again cannot help until they have signed in.
func (r *runner) refuse(refusal error) {
	i := r.instance
	r.Observer.WantsSignIn(i)
	i.update(func(m *machine) {
		m.failStart(refusal)
		m.state, m.demand, m.isFailing = Backoff, noDemand, false
		m.retired = m.retired || i.Plan.Server.Scope != config.ScopeShared
	})
	r.reportStatus()
}

// fail notes a failure, and sits out the pause that follows it.
func (r *runner) fail(current *attempt, failure Failure, hadWorked bool) {
	i := r.instance
	pause := r.backoff - rand.N(r.backoff/4) // jitter keeps servers that share a cause from restarting in step
	r.backoff = min(2*r.backoff, maxBackoff)
	failure.Reason, failure.NextStart = i.Plan.Redact(failure.Reason), time.Now().Add(pause)
	failure = r.Observer.Failed(i, failure)
	isSubscribed := len(r.Observer.Topics(i)) > 0
	i.update(func(m *machine) {
		// Unless somebody needs it, a process that keeps failing is tried again only at its owner's next call.
		wasInUse := failure.Crashed && !m.process.isStale && (hadWorked || isSubscribed)
		switch {
		case m.demand >= toList:
		case wasInUse, m.demand == toRecover && isSubscribed:
			m.demand = toRecover
		default:
			m.demand = noDemand
		}
		m.state, m.process = Backoff, nil
		m.failure, m.isFailing = failure, true
		if !failure.Crashed {
			m.failStart(Unavailable(i.Plan.Server.Name, failure))
		}
	})
	r.reportStatus()
	if failure.Crashed {
		r.Observer.Lost(i, failure.Reason)
	}
	if wait.Sleep(current.ctx, pause) != nil {
		r.backoff = firstBackoff
	}
}

// expireWhenIdle ends the process after idleTimeout, and with it an instance that has an owner.
func (r *runner) expireWhenIdle(ctx context.Context) {
	i, limit := r.instance, r.instance.Plan.Server.IdleTimeout
	for left := limit; wait.Sleep(ctx, left) == nil; {
		isSubscribed := len(r.Observer.Topics(i)) > 0
		i.update(func(m *machine) {
			left = limit - time.Since(m.idleSince)
			if left > 0 {
				return
			}
			left = limit
			if m.isInUse() || isSubscribed && m.attempt != nil {
				return
			}
			m.expire(i.Plan.Server.Scope != config.ScopeShared)
		})
	}
}

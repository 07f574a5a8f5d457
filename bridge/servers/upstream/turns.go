package upstream

import (
	"context"
	"time"

	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

// answerWithin is how long an answer is held back while another call of a tool that asks is running.
const answerWithin = 2 * time.Second

// askingTurn is the right to be the one running call that is known to ask.
var askingTurn = share.Resource{Limit: 1}

// Start is Conn.Start for a request that may ask questions. Calls of the tools that ask take turns, so that a question
// has one candidate. A call that waits for its answer gives its turn up. limit bounds the wait.
func (r *Router) Start(ctx context.Context, request *Request, limit time.Duration) (*Pending, error) {
	conn := r.conn
	namesItsCall := conn.Server.Stateless() || request.Task != ""
	if request.Subject == "" || namesItsCall || r.askers.habitOf(request.Subject) == quiet {
		return conn.Start(request), nil
	}
	pending := newPending(conn, conn.lastID.Add(1), request)
	if err := r.awaitTurn(ctx, pending, limit); err != nil {
		return nil, err
	}
	conn.send(pending)
	return pending, nil
}

// awaitTurn returns once the call is tracked.
func (r *Router) awaitTurn(ctx context.Context, pending *Pending, limit time.Duration) error {
	if r.askers.habitOf(pending.subject) == untried && r.awaitTrial(ctx, pending) {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fault.New(fault.ServerUnavailable,
		"calls take turns on server %q because its tools ask questions, and no turn came within %s (callTimeout): call again",
		r.conn.options.Name, limit))
	defer cancel()
	release, err := r.turns.Acquire(ctx, askingTurn, pending.conversation)
	if err != nil {
		return err
	}
	defer release()
	return wait.Until(ctx, &r.changed, func() bool { return r.trackUnless(pending, r.holdsTurn) })
}

// awaitTrial lets the first call of a tool go ahead of the next for a moment, to learn whether the tool asks.
// It reports whether the call is tracked. If not, the call needs a turn, or ctx has ended.
func (r *Router) awaitTrial(ctx context.Context, pending *Pending) (tracked bool) {
	trial, cancel := context.WithTimeout(ctx, trialFor)
	defer cancel()
	isOnTrial := func(other *runningCall) bool {
		return r.askers.habitOf(other.subject) == untried && time.Since(other.sent) < trialFor
	}
	_ = wait.Until(trial, &r.changed, func() bool { // when the time is up, the call goes ahead below
		tracked = r.askers.habitOf(pending.subject) == untried && r.trackUnless(pending, isOnTrial)
		return tracked || r.askers.habitOf(pending.subject) != untried
	})
	if !tracked && ctx.Err() == nil && r.askers.habitOf(pending.subject) != asks {
		r.track(pending)
		return true
	}
	return tracked
}

// holdsTurn reports whether a call is likely to ask, or to stay a candidate although nobody waits for it.
func (r *Router) holdsTurn(call *runningCall) bool {
	return call.abandoned || call.task == "" && r.askers.habitOf(call.subject) == asks && !call.isBlocked()
}

// answer lets a call go on. One that has given its turn up first waits a moment for it, since it may ask again.
func (r *Router) answer(q *Question, response []byte) {
	ctx, cancel := context.WithTimeout(q.open, answerWithin)
	defer cancel()
	if wait.Until(ctx, &r.changed, func() bool { return r.respondInTurn(q, response) }) != nil {
		r.respond(q, response)
	}
}

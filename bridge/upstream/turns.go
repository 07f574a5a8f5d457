package upstream

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/fault"
)

// turnWithin is how long a caller waits to use a tool that asks questions.
const turnWithin = 30 * time.Second

// turns lets one party at a time use the tools that are known to ask, so that
// their questions have one candidate. All but anyAsking is guarded by Conn.mu.
type turns struct {
	anyAsking *atomic.Bool
	asking    map[string]bool
	queue     []*turn
}

type turn struct {
	call    *Call
	started chan struct{}
}

func newTurns() turns { return turns{anyAsking: &atomic.Bool{}, asking: map[string]bool{}} }

// learn notes a tool as asking once all of a question's candidates run it.
func (t *turns) learn(candidates []*Call) {
	if len(candidates) > 0 && !slices.ContainsFunc(candidates, func(call *Call) bool { return call.subject != candidates[0].subject }) {
		t.asking[candidates[0].subject] = true
		t.anyAsking.Store(true)
	}
}

// StartInTurn is Start for a request that may ask questions. It waits while
// another party's call would make them impossible to attribute.
func (c *Conn) StartInTurn(ctx context.Context, request *Request) (*Call, error) {
	if !c.turns.anyAsking.Load() {
		return c.Start(request), nil
	}
	call := c.newCall(request, false)
	c.mu.Lock()
	if !c.turns.asking[request.Subject] || request.Task != "" {
		c.register(call)
		c.mu.Unlock()
		return call, nil
	}
	waiting := &turn{call: call, started: make(chan struct{})}
	c.turns.queue = append(c.turns.queue, waiting)
	c.advanceTurns()
	c.mu.Unlock()

	ctx, cancel := context.WithTimeoutCause(ctx, turnWithin, fault.New(fault.ServerUnavailable,
		"callers take turns on this tool because it asks questions, and no turn came within %s: call again, or set scope: session", turnWithin))
	defer cancel()
	select {
	case <-waiting.started:
		return call, nil
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.turns.queue, waiting); i >= 0 {
		c.turns.queue = slices.Delete(c.turns.queue, i, i+1)
		c.advanceTurns()
		return nil, context.Cause(ctx)
	}
	return call, nil
}

// advanceTurns starts every waiting call that no other party stands in the way of. The caller holds c.mu.
func (c *Conn) advanceTurns() {
	for len(c.turns.queue) > 0 && c.mayAsk(c.turns.queue[0].call.party) {
		next := c.turns.queue[0]
		c.turns.queue = slices.Delete(c.turns.queue, 0, 1)
		c.register(next.call)
		close(next.started)
	}
}

func (c *Conn) mayAsk(party string) bool {
	for _, call := range c.calls {
		if c.turns.inTheWay(call) && (party == "" || call.party != party) {
			return false
		}
	}
	return true
}

// inTheWay reports whether a call is likely to remain a candidate for longer than a question can wait.
func (t *turns) inTheWay(call *Call) bool {
	return t.asking[call.subject] || call.abandoned && call.subject != ""
}

package upstream

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// decideWithin is how long a question waits for all but one of its candidates to end.
	decideWithin = 30 * time.Second
	maxQuestions = 4096
)

// Router finds the call that a question or a log line belongs to, since a server with a handshake does not say.
// A question goes to the only running call that can be asking. Otherwise it waits, or is refused. It is safe for concurrent use.
type Router struct {
	conn   *Conn
	askers *Askers
	turns  share.FairSemaphore
	// changed signals that a call may have given its turn up.
	changed wait.Signal

	mu        sync.Mutex
	running   runningCalls
	questions map[string]*Question
	// undecided are the questions that have several candidates, oldest first.
	undecided []*Question
}

func newRouter(conn *Conn) *Router {
	return &Router{conn: conn, askers: conn.options.Askers, running: runningCalls{}, questions: map[string]*Question{}}
}

// HasQuestions reports whether the server waits for any answer.
func (r *Router) HasQuestions() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.questions) > 0
}

func (r *Router) track(pending *Pending) {
	if pending.subject != "" {
		r.trackUnless(pending, nil)
	}
}

// trackUnless counts a call as running, and reports true, unless a running one is in its way. inTheWay may be nil.
func (r *Router) trackUnless(pending *Pending, inTheWay func(*runningCall) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if inTheWay != nil && r.running.where(inTheWay) != nil {
		return false
	}
	r.running[pending.frame.ID] = &runningCall{Pending: pending, sent: time.Now()}
	return true
}

// untrack takes a call that has ended out of every question.
func (r *Router) untrack(pending *Pending, reply Event) {
	if pending.subject == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.changed.Broadcast()
	ended := r.running[pending.frame.ID]
	delete(r.running, pending.frame.ID)
	if reply.Err == nil {
		r.askers.learn(pending.subject, quiet)
	}
	r.refuseOpen(ended, "the call that asked has ended")
	for _, q := range slices.Clone(r.undecided) {
		at := slices.Index(q.candidates, ended)
		switch {
		case at < 0:
		case pending.isCancelled.Load(), errors.Is(reply.Err, errNoReply): // it was cut short, so it may well be the one that asks
			r.refuseAsAmbiguous(q)
		default:
			q.candidates = slices.Delete(q.candidates, at, at+1)
			r.decide(q)
		}
	}
	r.breakDeadlock()
}

// abandon refuses the questions of a call whose caller has left, and reports whether it had any.
func (r *Router) abandon(pending *Pending, reason string) (hadQuestions bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call := r.running[pending.frame.ID]
	if call == nil {
		return false
	}
	call.abandoned = true
	hadQuestions = call.open > 0
	r.refuseOpen(call, reason)
	return hadQuestions
}

func (r *Router) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.questions {
		r.closeQuestion(q)
	}
}

// candidates returns the calls that a message can have come from. during is the request on whose stream it came, or 0.
func (r *Router) candidates(params []byte, during uint64) []*runningCall {
	if call := r.running[during]; call != nil {
		return []*runningCall{call}
	}
	task := relatedTask(params)
	if during != 0 || task == "" && r.conn.options.SharedByUsers {
		return nil // it may be late word of a call that has ended, and timing cannot tell
	}
	return r.running.where(func(call *runningCall) bool { return task == "" || call.task == task })
}

func relatedTask(params []byte) string {
	return rawjson.String(rawjson.Get(params, "_meta", mcp.MetaRelatedTask, "taskId"))
}

// soleCall returns the id of the one call that a message with no id can be about, or 0.
func (r *Router) soleCall() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if candidates := r.candidates(nil, 0); len(candidates) == 1 {
		return candidates[0].frame.ID
	}
	return 0
}

// routeLog delivers a line only if it can have come from one conversation alone.
func (r *Router) routeLog(params []byte, during uint64) (delivered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call := logReader(r.candidates(params, during))
	if call != nil {
		call.mailbox.post(Event{Kind: Log, Body: params})
	}
	return call != nil
}

func (r *Router) routeQuestion(message *jsonrpc.Message, during uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.changed.Broadcast()
	q := &Question{Method: message.Method, Params: message.Params, router: r, id: message.ID}
	if len(r.questions) >= maxQuestions || r.questions[string(q.id)] != nil {
		failure := jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "this id is in use, or %d questions are open", maxQuestions)
		r.conn.sendText(jsonrpc.Failure(q.id, failure))
		return
	}
	q.open, q.end = context.WithCancel(context.Background())
	r.questions[string(q.id)] = q
	if q.Method != mcp.ListRoots {
		q.candidates = thatCanAsk(r.candidates(q.Params, during), r.askers)
	}
	if session := r.conn.options.Session; len(q.candidates) == 0 && session != nil {
		go askSession(session, q)
		return
	}
	if len(q.candidates) > 1 {
		r.undecided = append(r.undecided, q)
		q.timer = after(decideWithin, func() { r.expire(q) })
	}
	r.decide(q)
	r.breakDeadlock()
}

func askSession(session Session, q *Question) {
	// This counts only if Answer panics, and then keeps the server from waiting for ever.
	defer q.Refuse(jsonrpc.Errorf(jsonrpc.CodeInternal, "the client did not answer"))
	defer fault.Recover(nil)
	session.Answer(q)
}

// decide delivers or refuses a question, unless it still has several candidates.
func (r *Router) decide(q *Question) {
	isOtherTool := func(call *runningCall) bool { return call.subject != q.candidates[0].subject }
	if len(q.candidates) > 0 && !slices.ContainsFunc(q.candidates, isOtherTool) {
		r.askers.learn(q.candidates[0].subject, asks)
	}
	switch {
	case len(q.candidates) > 1:
	case len(q.candidates) == 1 && !q.candidates[0].abandoned:
		r.deliver(q, q.candidates[0])
	case r.conn.options.SharedByUsers:
		r.refuse(q, "several users share server %q, and this question does not say whose it is: give the server scope: user",
			r.conn.options.Name)
	default:
		r.refuse(q, "no caller is waiting for this question: outside a call, only scope: session can deliver one")
	}
}

func (r *Router) deliver(q *Question, call *runningCall) {
	r.markDecided(q)
	q.call = call
	q.timer = after(blockedAfter, r.changed.Broadcast)
	call.open++
	call.lastAsked = time.Now()
	call.mailbox.post(Event{Kind: Asked, Question: q})
}

// breakDeadlock refuses the undecided questions if every candidate may be waiting for one of them.
func (r *Router) breakDeadlock() {
	if len(r.undecided) < 2 {
		return
	}
	candidates := map[*runningCall]bool{}
	for _, q := range r.undecided {
		for _, call := range q.candidates {
			candidates[call] = true
		}
	}
	if len(r.undecided) >= len(candidates) {
		r.refuseAsAmbiguous(r.undecided[len(r.undecided)-1])
	}
}

func (r *Router) expire(q *Question) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.undecided, q) {
		r.refuseAsAmbiguous(q)
	}
}

// withdraw takes a server's cancellation, and reports whether it was that of a question.
func (r *Router) withdraw(id []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.questions[string(id)]
	return q != nil && r.closeQuestion(q)
}

func (r *Router) respond(q *Question, response []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.send(q, response)
}

// respondInTurn is respond, unless the question's call has given its turn to another that still holds it.
func (r *Router) respondInTurn(q *Question, response []byte) (responded bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if q.call != nil && q.call.isBlocked() && r.askers != nil && r.running.where(r.holdsTurn) != nil {
		return false
	}
	r.send(q, response)
	return true
}

func (r *Router) send(q *Question, response []byte) {
	if r.closeQuestion(q) {
		r.conn.sendText(response)
	}
}

func (r *Router) refuse(q *Question, format string, args ...any) {
	r.send(q, jsonrpc.Failure(q.id, jsonrpc.Errorf(jsonrpc.CodeInternal, format, args...)))
}

// refuseAsAmbiguous also refuses the questions that share a candidate with q. The call that asked q is about to fail,
// and its end would hand a second question of its own to another call.
func (r *Router) refuseAsAmbiguous(q *Question) {
	candidates := q.candidates
	r.refuse(q, "several calls were running on server %q, and the bridge cannot tell whose question this is: "+
		"call again, or list the tools that ask in the server's setting asks", r.conn.options.Name)
	mayHaveAsked := func(call *runningCall) bool { return slices.Contains(candidates, call) }
	for _, other := range slices.Clone(r.undecided) {
		if slices.ContainsFunc(other.candidates, mayHaveAsked) {
			r.refuseAsAmbiguous(other)
		}
	}
}

func (r *Router) refuseOpen(call *runningCall, reason string) {
	if call.open == 0 {
		return
	}
	for _, q := range r.questions {
		if q.call == call {
			r.refuse(q, "%s", reason)
		}
	}
}

func (r *Router) closeQuestion(q *Question) (wasOpen bool) {
	if r.questions[string(q.id)] != q {
		return false
	}
	delete(r.questions, string(q.id))
	r.markDecided(q)
	if q.call != nil {
		q.call.open--
		q.call.lastAsked = time.Now()
	}
	q.end()
	return true
}

func (r *Router) markDecided(q *Question) {
	r.undecided = slices.DeleteFunc(r.undecided, func(other *Question) bool { return other == q })
	q.candidates = nil
	if q.timer != nil {
		q.timer.Stop()
	}
}

package exchange

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// errPark stops an exchange at a handshake server's question, which a stateless caller answers in a new request.
var errPark = errors.New("the exchange waits for its caller's retry")

var errSpent = invalidState("it has been used or has expired")

// parked holds those exchanges, each with its request still in flight. It is safe for concurrent use.
type parked struct {
	slots *share.Pool

	mu   sync.Mutex
	byID map[string]*exchange
}

// add parks an exchange, and returns the input_required result for its caller.
func (p *parked) add(x *exchange) (mcp.Result, error) {
	id, question, settings := rand.Text(), x.questions.parked, x.route.Settings
	requests := rawjson.Object{inputRequest(x.questions.latestKey(), question.Method, question.Params)}
	result := x.backend.states.inputRequired(x.call, x.route.Settings, requests, requestState{Parked: id})
	p.mu.Lock()
	defer p.mu.Unlock()
	slot := p.slots.Claim(x.call.Principal.Claimant())
	if !slot.Resize(1) {
		return mcp.Result{}, fault.New(fault.ServerFailed,
			"the tool asked a question, but %d already wait for answers: raise --max-inflight", len(p.byID))
	}
	expire := func() {
		defer fault.Recover(nil)
		if p.take(id) != nil {
			x.close("the question got no answer in time")
		}
	}
	expiry, unwatch := time.AfterFunc(settings.InputTimeout, expire), x.call.Principal.OnRevocation(expire)
	x.unpark = func() {
		expiry.Stop()
		unwatch()
		slot.Release()
	}
	p.byID[id] = x
	return result, nil
}

func (p *parked) take(id string) *exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	x := p.byID[id]
	delete(p.byID, id)
	if x != nil {
		x.unpark()
	}
	return x
}

func (p *parked) route(id string, retry *bridge.Caller) (bridge.Route, error) {
	route, asked := p.find(id)
	if asked == nil {
		return bridge.Route{}, errSpent
	}
	if !mayAnswer(retry, asked, route) {
		return bridge.Route{}, invalidState("this credential could not have made its request")
	}
	return route, nil
}

// find returns a copy of the call, which another request may resume at any moment.
func (p *parked) find(id string) (bridge.Route, *bridge.Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	x := p.byID[id]
	if x == nil {
		return bridge.Route{}, nil
	}
	return x.route, &bridge.Call{Caller: x.call.Caller, Name: x.call.Name}
}

// mayAnswer keeps a call that runs under one credential's claims from giving its result to another.
func mayAnswer(retry *bridge.Caller, asked *bridge.Call, route bridge.Route) bool {
	if route.Tool() == nil {
		return route.Covers(retry, asked.Principal)
	}
	return route.CouldHaveMade(retry, route.TermsOf(asked))
}

func (p *parked) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.byID)
}

// resume gives a parked exchange its answer and a new way back to its caller.
func (p *parked) resume(ctx context.Context, id string, retry *bridge.Call) (mcp.Result, error) {
	x := p.take(id)
	if x == nil {
		return mcp.Result{}, errSpent
	}
	x.call = retry
	x.lastSign = time.Now()
	return x.run(ctx, func(ctx context.Context) (mcp.Result, error) {
		question := x.questions.parked
		if answer := rawjson.Get(retry.Params.Get("inputResponses"), x.questions.latestKey()); answer != nil {
			question.Answer(answer)
		}
		if question.IsOpen() {
			return mcp.Result{}, errPark
		}
		return x.await(ctx)
	})
}

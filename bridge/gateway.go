// Package bridge is the path of a call, which Gateway.Do shows whole, and what each caller may see of the tools.
// Features plug into that path as a Gate, a Backend, a Provider or a Sink.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

var errRevoked = fault.New(fault.Forbidden, "the caller's credential was revoked during the call")

// ErrReroute has a call resolved again, since its route has changed before any tool could run.
var ErrReroute = errors.New("the call's route has changed")

// maxAttempts is far above the reloads and sign-ins that one call meets.
const maxAttempts = 16

// Gate may refuse a call before it runs. With ErrReroute it has the call resolved again.
type Gate interface {
	Admit(context.Context, *Call, Route) error
}

// Gates are a Gateway's, in their order.
type Gates struct {
	// First come before the rate limits, and Last after them, so that nobody approves a call which a limit then refuses.
	First, Last []Gate
}

// Backend runs the calls that the gates have admitted: on an MCP server, as a built-in tool or as a registry's.
type Backend interface {
	// Run returns ErrReroute if the server or its tool was replaced before it could have seen the call.
	Run(context.Context, *Call, Route) (mcp.Result, error)
}

// SignIn has a caller sign in to the server that has refused their call. Without an error, the call is tried again.
type SignIn interface {
	Ask(ctx context.Context, call *Call, refusal *fault.Error) error
}

// Asker puts one of the bridge's own questions to a caller, in the way of the caller's protocol.
type Asker interface {
	// Ask takes the params of an elicitation, and returns the answer's action. A topic that has been accepted is not asked again.
	Ask(ctx context.Context, call *Call, topic string, params []byte) (action string, err error)
	// OnDrain calls end when the bridge begins to stop, unless stop is called first. Nothing that has yet to run may hold that up.
	OnDrain(end context.CancelCauseFunc) (stop func() bool)
}

// QuestionError ends a stateless caller's request with a question, whose answer comes in a new request.
type QuestionError struct{ Result mcp.Result }

func (*QuestionError) Error() string { return "the call waits for an answer" }

// Gateway is the only way from any surface to a tool. It is safe for concurrent use.
type Gateway struct {
	router   *Router
	gates    Gates
	signIn   SignIn
	recorder *Recorder

	active   atomic.Int64
	idle     wait.Signal
	draining atomic.Bool
}

// NewGateway makes a gateway.
func NewGateway(router *Router, gates Gates, signIn SignIn, recorder *Recorder) *Gateway {
	return &Gateway{router: router, gates: gates, signIn: signIn, recorder: recorder}
}

// Do takes a call its whole way. A tool's own failure is a result, not an error.
func (g *Gateway) Do(ctx context.Context, call *Call) (result mcp.Result, err error) {
	g.active.Add(1)
	defer g.leave()

	// Record. This is deferred so that every way out is recorded, a panic too.
	record := g.recorder.begin(call)
	defer func() { result, err = record.finish(result, err) }()
	defer fault.Recover(&err)
	defer record.refundUnlessAdmitted(ctx)

	routing := g.router.directory.Routing()
	ctx, stop := context.WithTimeoutCause(ctx, routing.Settings.MaxCallTime, routing.overdue)
	defer stop()
	ctx, release := call.Principal.UntilRevoked(ctx, errRevoked)
	defer release()

	// The loop repeats only while no tool has run: when a reload has replaced the route, or the caller has signed in to its server.
	for range maxAttempts {
		result, err = g.attempt(ctx, call, record)
		if fault.Is(err, fault.SignInRequired) {
			call.ReachedBackend = false
			err = cmp.Or(g.signIn.Ask(ctx, call, fault.From(err)), ErrReroute)
		}
		if question, asked := errors.AsType[*QuestionError](err); asked {
			return question.Result, nil
		}
		if !errors.Is(err, ErrReroute) {
			return result, err
		}
		call.ReachedBackend = false
	}
	return mcp.Result{}, fault.New(fault.ServerUnavailable, "the call's server or tool changed %d times before it could run: try again",
		maxAttempts)
}

func (g *Gateway) leave() {
	if g.active.Add(-1) == 0 {
		g.idle.Broadcast()
	}
}

// attempt is a call's way along one route.
func (g *Gateway) attempt(ctx context.Context, call *Call, record *record) (mcp.Result, error) {
	if err := g.Ready(); err != nil {
		return mcp.Result{}, err
	}
	// Resolve.
	route, err := g.router.Resolve(ctx, call)
	if err != nil {
		return mcp.Result{}, record.unresolved(route, err)
	}
	record.route = route
	// Admit, and charge.
	if err := passGates(ctx, g.gates.First, call, route); err != nil {
		return mcp.Result{}, err
	}
	if err := record.chargeOnce(ctx); err != nil {
		return mcp.Result{}, err
	}
	if err := passGates(ctx, g.gates.Last, call, route); err != nil {
		return mcp.Result{}, err
	}
	record.admitted = true
	call.Sink.Admitted(route)
	// Run.
	call.Meta = record.span.Propagate(call.Meta)
	result, err := run(ctx, call, route)
	// Scan.
	if blocked := scanOutcome(call, route, result, err); blocked != nil {
		return mcp.Result{}, blocked
	}
	g.router.rememberLinks(ctx, call, route, result)
	return result, err
}

func passGates(ctx context.Context, gates []Gate, call *Call, route Route) error {
	for _, gate := range gates {
		if err := gate.Admit(ctx, call, route); err != nil {
			return err
		}
	}
	return nil
}

// run leaves it to a server's backend to say when the call is sent, since that may first wait for a process.
func run(ctx context.Context, call *Call, route Route) (mcp.Result, error) {
	if route.Server == nil {
		if err := cmp.Or(context.Cause(ctx), call.Sink.Sending()); err != nil {
			return mcp.Result{}, err
		}
		call.ReachedBackend = true
	}
	return route.Backend.Run(ctx, call, route)
}

// Ready says why no call is taken now, or is nil.
func (g *Gateway) Ready() error {
	if g.draining.Load() {
		return fault.New(fault.ServerUnavailable, "the bridge is shutting down")
	}
	if ledger := g.recorder.Ledger; ledger != nil && ledger.Ready() != nil {
		return fault.New(fault.ServerUnavailable, "calls are refused while the audit ledger cannot be written: see the bridge's log")
	}
	return nil
}

// Active counts the calls in flight.
func (g *Gateway) Active() int64 { return g.active.Load() }

// Refuse makes Do refuse every call from now on.
func (g *Gateway) Refuse() { g.draining.Store(true) }

// AwaitIdle returns when no call is in flight, or with ctx's cause.
func (g *Gateway) AwaitIdle(ctx context.Context) error {
	return wait.Until(ctx, &g.idle, func() bool { return g.active.Load() == 0 })
}

// Package exchange is one call's conversation with its MCP server: the request, its progress, questions and further
// rounds, its task, and the translation between the caller's revision and the server's.
package exchange

import (
	"cmp"
	"context"
	"errors"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// maxSendAttempts bounds the tries at a request that never reached a process.
const maxSendAttempts = 3

// maxUnspentStates bounds the approvals that stateless callers have yet to bring back.
const maxUnspentStates = 100_000

// Backend runs calls on the configured servers. It is safe for concurrent use.
type Backend struct {
	tasks    *Tasks
	states   stateSealer
	parked   parked
	turns    share.FairSemaphore
	restarts Restarts
}

// NewBackend makes a backend whose request states only this node's sealer opens.
func NewBackend(tasks *Tasks, restarts Restarts, sealer *seal.Sealer, node cluster.Node, maxParked int) *Backend {
	return &Backend{
		tasks: tasks, restarts: restarts, states: stateSealer{sealer, node, storage.InMemory("request states", maxUnspentStates)},
		parked: parked{slots: share.NewPool(maxParked), byID: map[string]*exchange{}},
	}
}

// Run implements bridge.Backend.
func (b *Backend) Run(ctx context.Context, call *bridge.Call, route bridge.Route) (mcp.Result, error) {
	x := &exchange{backend: b, call: call, route: route, request: newRequest(call, route), noIdleTimeout: call.Background}
	x.deadline, _ = ctx.Deadline() // the Gateway sets one
	x.questions.exchange, x.task.exchange = x, x
	state, err := b.states.open(call)
	if err != nil {
		return mcp.Result{}, err
	}
	if state.Parked != "" {
		return b.parked.resume(ctx, state.Parked, call)
	}
	if err := state.restore(&x.request, x.questions.roots()); err != nil {
		return mcp.Result{}, err
	}
	if call.IsAboutTask() {
		return b.tasks.pass(ctx, x)
	}
	return x.run(ctx, x.open)
}

// TaskServer implements bridge.ServerBackend.
func (b *Backend) TaskServer(caller *bridge.Caller, id string) (*supervisor.Server, error) {
	task, err := b.tasks.Find(caller, id)
	if err != nil {
		return nil, err
	}
	return task.Server, nil
}

// Resumes implements bridge.ServerBackend.
func (b *Backend) Resumes(call *bridge.Call) (route bridge.Route, resumes bool, err error) {
	state, _ := b.states.open(call)
	if state.Parked == "" {
		return route, false, nil
	}
	route, err = b.parked.route(state.Parked, &call.Caller)
	return route, true, err
}

// Parked counts the calls that wait for a stateless client's answer.
func (b *Backend) Parked() int { return b.parked.count() }

// exchange is the conversation that one call takes.
type exchange struct {
	backend *Backend
	call    *bridge.Call
	route   bridge.Route
	request upstream.Request
	// instance, if set, is the one process that can serve the request.
	instance *instance.Instance

	lease   instance.Lease
	pending *upstream.Pending
	// deadline is when the call reaches maxCallTime, however many requests its caller makes of it.
	deadline time.Time
	// lastSign is when the server last showed that it is working, or got an answer.
	lastSign time.Time
	// noIdleTimeout lifts the call timeout, leaving maxCallTime.
	noIdleTimeout bool
	questions     questions
	task          drivenTask
	// releaseTurn is nil unless the call has had to take a turn.
	releaseTurn func()
	// unpark frees what the exchange holds while it is parked.
	unpark func()
}

// run gets a first reply and takes it through any further rounds. It then releases the process, unless the exchange is parked.
func (x *exchange) run(ctx context.Context, firstReply func(context.Context) (mcp.Result, error)) (mcp.Result, error) {
	isParked := false
	defer func() {
		if !isParked {
			x.close("the call has ended")
		}
	}()
	result, err := firstReply(ctx)
	result, err = x.followUp(ctx, result, err)
	if !errors.Is(err, errPark) {
		return translateOutcome(x, result, err)
	}
	result, err = x.backend.parked.add(x)
	isParked = err == nil
	return result, err
}

// open sends the request to the caller's process. It is sent again only if no process can have seen it.
func (x *exchange) open(ctx context.Context) (mcp.Result, error) {
	for range maxSendAttempts {
		if err := x.acquire(ctx); err != nil {
			return mcp.Result{}, err
		}
		if x.pending == nil && !x.route.IsCurrent(x.lease.Instance) {
			return mcp.Result{}, bridge.ErrReroute
		}
		if err := translateRequest(x); err != nil {
			return mcp.Result{}, err
		}
		if err := x.takeTurn(ctx); err != nil {
			return mcp.Result{}, err
		}
		hadReached := x.call.ReachedBackend
		result, err := x.send(ctx, &x.request)
		x.endTurn()
		if !errors.Is(err, upstream.ErrNotSent) {
			return result, err
		}
		x.call.ReachedBackend = hadReached
		x.lease.Release()
		x.lease = instance.Lease{}
	}
	return mcp.Result{}, x.route.Server.Unavailable(x.call.ProcessKey(x.route.Server))
}

func (x *exchange) acquire(ctx context.Context) (err error) {
	switch {
	case x.lease.Conn != nil:
	case x.instance == nil:
		x.lease, err = x.route.Server.Pool.Acquire(ctx, x.call.ProcessOwner(), x.access())
		if errors.Is(err, instance.ErrRetired) {
			err = bridge.ErrReroute
		}
	default:
		x.lease, err = x.instance.Rejoin(ctx)
		if errors.Is(err, instance.ErrRetired) {
			err = fault.New(fault.InvalidArguments, "the process of server %q that held this task has ended", x.route.Server.Config.Name)
		}
	}
	return err
}

func (x *exchange) send(ctx context.Context, request *upstream.Request) (mcp.Result, error) {
	if !x.call.ReachedBackend {
		if err := cmp.Or(context.Cause(ctx), x.call.Sink.Sending()); err != nil {
			return mcp.Result{}, err
		}
	}
	pending, err := x.lease.Conn.Router.Start(ctx, request, x.route.Server.Config.CallTimeout)
	if err != nil {
		return mcp.Result{}, err
	}
	x.call.ReachedBackend = true
	if x.pending != nil {
		x.pending.Abandon("the next round has begun")
	}
	x.pending = pending
	x.lastSign = time.Now()
	return x.await(ctx)
}

// await passes the server's events on until it replies.
func (x *exchange) await(ctx context.Context) (mcp.Result, error) {
	timer := time.NewTimer(x.timeLeft())
	defer timer.Stop()
	for {
		var err error
		select {
		case <-x.pending.Ready():
			event := x.pending.Take()
			if event.Kind == upstream.Reply {
				x.noteRestart(ctx, event.Err)
				return mcp.NewResult(event.Body), event.Err
			}
			err = x.relay(ctx, event)
		case <-x.task.progressReady():
			x.task.relayProgress()
		case err = <-x.questions.done:
			x.questions.open--
			x.lastSign = time.Now()
		case <-timer.C:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err == nil && x.timeLeft() <= 0 || ctx.Err() != nil && x.isOverdue() {
			err = x.timedOut()
		}
		if err != nil {
			if !errors.Is(err, errPark) {
				x.pending.Abandon(fault.From(err).Detail)
			}
			return mcp.Result{}, err
		}
		timer.Reset(x.timeLeft())
	}
}

// noteRestart tells the caller when the server's own reply is the first from a process that has replaced theirs.
func (x *exchange) noteRestart(ctx context.Context, err error) {
	_, isServersError := errors.AsType[*jsonrpc.Error](err)
	if err != nil && !isServersError {
		return
	}
	if x.lease.TakeFirstReply() && x.backend.restarts.follows(ctx, x.lease.Instance.Plan) {
		x.call.Sink.Restarted(x.route.Server.Config.Name)
	}
}

func (x *exchange) relay(ctx context.Context, event upstream.Event) error {
	switch event.Kind {
	case upstream.Progress:
		x.lastSign = time.Now()
		x.call.Sink.Progress(rawjson.Split(event.Body))
	case upstream.Log:
		if params := rawjson.Split(event.Body); mcp.LogWanted(x.call.Client.LogLevel, params.Text("level")) {
			x.call.Sink.Log(params)
		}
	case upstream.Asked:
		x.endTurn()
		return x.questions.relay(ctx, event.Question)
	}
	return nil
}

// followUp goes on for as long as the server's reply is not yet the outcome.
func (x *exchange) followUp(ctx context.Context, result mcp.Result, err error) (mcp.Result, error) {
	for rounds := 1; ; rounds++ {
		switch refusal := x.questions.wantsVisit(err); {
		case refusal != nil:
			if err := x.questions.visit(ctx, refusal, rounds); err != nil {
				return mcp.Result{}, err
			}
		case x.task.isRequiredBy(err):
			x.task.declareSupport()
		case err != nil:
			return result, err
		case x.task.isAnnouncedBy(result):
			return x.task.take(ctx, result)
		case result.Type() != mcp.TypeInputRequired:
			return result, nil
		case x.questions.areForRetry(result):
			return x.questions.passOn(result), nil
		default:
			if err := x.questions.answerRound(ctx, result, rounds); err != nil {
				return mcp.Result{}, err
			}
		}
		result, err = x.open(ctx)
		// These would have the call start over, and repeat what the first rounds did.
		if errors.Is(err, bridge.ErrReroute) || bridge.SaysNothingRan(err) {
			err = x.interrupted()
		}
	}
}

// close gives up what the server may still be doing for the call, and releases the process.
func (x *exchange) close(reason string) {
	if x.pending != nil {
		x.pending.Abandon(reason)
	}
	x.endTurn()
	x.questions.stop()
	if x.lease.Conn != nil {
		x.task.cancel()
		x.lease.Release()
	}
}

func (x *exchange) timeLeft() time.Duration {
	left := time.Until(x.deadline)
	if x.noIdleTimeout || x.questions.open > 0 {
		return left
	}
	return min(left, x.route.Server.Config.CallTimeout-time.Since(x.lastSign))
}

func (x *exchange) isOverdue() bool { return !time.Now().Before(x.deadline) }

func (x *exchange) timedOut() error {
	x.lease.Upkeep().RequestPing()
	if x.isOverdue() {
		return x.route.Overdue()
	}
	return fault.New(fault.Timeout, "the call timed out after %s with no result and no progress: "+
		"raise --call-timeout (callTimeout) if it needs longer", x.route.Server.Config.CallTimeout)
}

func (x *exchange) interrupted() error {
	return fault.New(fault.ServerFailed, "server %q ended in the middle of the call, so the tool may have run", x.route.Server.Config.Name)
}

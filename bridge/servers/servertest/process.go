package servertest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Process is one launch of a Server, and the upstream.Transport that reaches it.
type Process struct {
	// Launch holds its settings, its user's variables and its stderr.
	Launch  launch.Spec
	Started time.Time

	server                *Server
	startDelay, startWork time.Duration
	memory                atomic.Int64
	ctx                   context.Context
	end                   context.CancelCauseFunc
	hung                  atomic.Bool
	lastID                atomic.Int64
	hasInput              chan struct{}
	output                chan []byte
	// cancels holds a context.CancelFunc for each running request, and replies a channel for each of the process's own.
	cancels, replies sync.Map

	mu       sync.Mutex
	input    [][]byte
	requests []*Call
}

func newProcess(server *Server, spec launch.Spec, startDelay time.Duration) *Process {
	ctx, end := context.WithCancelCause(context.Background())
	return &Process{
		Launch: spec, Started: time.Now(), server: server, startDelay: startDelay,
		ctx: ctx, end: end, hasInput: make(chan struct{}, 1), output: make(chan []byte),
	}
}

// Crash ends the process with "exit status 1".
func (p *Process) Crash() { p.end(errors.New("exit status 1")) }

// Hang makes the process say nothing from now on. It still takes its input.
func (p *Process) Hang() { p.hung.Store(true) }

// Grow adds to the memory that the process measures.
func (p *Process) Grow(bytes int64) { p.memory.Add(bytes) }

// Usage is for upstream.UsageOf.
func (p *Process) Usage() (memory int64, cpuTime time.Duration) {
	return p.memory.Load(), min(time.Since(p.Started), p.startWork)
}

// Ended reports whether the process has crashed, been stopped, or failed to start.
func (p *Process) Ended() bool { return p.ctx.Err() != nil }

// Requests returns the requests and notifications of a method that the process has got.
func (p *Process) Requests(method string) []*Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(call *Call) bool { return call.Method != method })
}

// Write sends any text as one message.
func (p *Process) Write(text string) {
	if p.hung.Load() || p.Ended() {
		return
	}
	select {
	case p.output <- []byte(text):
	case <-p.ctx.Done():
	}
}

// Notify sends a notification. params is JSON, or empty.
func (p *Process) Notify(method, params string) { p.Write(message(nil, method, params)) }

// Request sends a request, whether or not the revision allows one, and returns its result or its *jsonrpc.Error.
func (p *Process) Request(ctx context.Context, method, params string) (string, error) {
	id := strconv.FormatInt(p.lastID.Add(1), 10)
	replied := make(chan jsonrpc.Message, 1)
	p.replies.Store(id, replied)
	p.Write(message([]byte(id), method, params))
	select {
	case reply := <-replied:
		if reply.Error != nil {
			return "", jsonrpc.ParseError(reply.Error)
		}
		return string(reply.Result), nil
	case <-ctx.Done():
		p.Notify(mcp.Cancelled, `{"requestId":`+id+`}`)
		return "", ctx.Err()
	case <-p.ctx.Done():
		return "", context.Cause(p.ctx)
	}
}

func message(id []byte, method, params string) string {
	if params == "" {
		return string(jsonrpc.Request(id, method, nil))
	}
	return string(jsonrpc.Request(id, method, []byte(params)))
}

// Send implements upstream.Transport.
func (p *Process) Send(frame *upstream.Frame) {
	if p.Ended() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if text := frame.Claim(); text != nil {
		p.input = append(p.input, text)
		wait.Wake(p.hasInput)
	}
}

// Stop implements upstream.Transport.
func (p *Process) Stop() { p.end(errors.New("stopped")) }

// Run implements upstream.Transport.
func (p *Process) Run(receiver upstream.Receiver) error {
	go p.read()
	for {
		select {
		case text := <-p.output:
			receiver.Receive(text, 0)
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		}
	}
}

func (p *Process) read() {
	if wait.Sleep(p.ctx, p.startDelay) != nil {
		return
	}
	for wait.For(p.ctx, p.hasInput) == nil {
		p.mu.Lock()
		input := p.input
		p.input = nil
		p.mu.Unlock()
		for _, text := range input {
			p.dispatch(text)
		}
	}
}

func (p *Process) dispatch(text []byte) {
	message, err := jsonrpc.Parse(text)
	if err != nil || !rawjson.Valid(text) {
		panic("servertest: the bridge sent a broken message: " + string(text))
	}
	if message.IsResponse() {
		if replied, ok := p.replies.LoadAndDelete(string(message.ID)); ok {
			replied.(chan jsonrpc.Message) <- message
		}
		return
	}
	call := &Call{Process: p, ID: string(message.ID), Method: message.Method, Params: message.Params}
	p.mu.Lock()
	p.requests = append(p.requests, call)
	p.mu.Unlock()
	switch {
	case p.hung.Load():
	case call.Method == mcp.Cancelled:
		if cancel, ok := p.cancels.Load(call.Get("requestId")); ok {
			cancel.(context.CancelFunc)()
		}
	case call.ID != "":
		ctx, cancel := context.WithCancel(p.ctx)
		p.cancels.Store(call.ID, cancel)
		go func() {
			defer p.cancels.Delete(call.ID)
			defer cancel()
			p.answer(ctx, call)
		}()
	}
}

func (p *Process) answer(ctx context.Context, call *Call) {
	result, err := p.server.handlerFor(call)(ctx, call)
	if ctx.Err() != nil { // a cancelled request gets no reply
		return
	}
	if question, ok := errors.AsType[inputRequiredError](err); ok {
		result, err = string(question), nil
	}
	if err != nil {
		failure, ok := errors.AsType[*jsonrpc.Error](err)
		if !ok {
			failure = jsonrpc.Errorf(jsonrpc.CodeInternal, "%v", err)
		}
		p.Write(string(jsonrpc.Failure([]byte(call.ID), failure)))
		return
	}
	body := []byte(result)
	if p.server.stateless() && rawjson.Get(body, "resultType") == nil {
		body = rawjson.Split(body).With("resultType", rawjson.Quote("complete")).Bytes()
	}
	p.Write(string(jsonrpc.Success([]byte(call.ID), body)))
}

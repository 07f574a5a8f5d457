package upstream

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// instancesPerCore bounds the requests of one PerCall that run at once. The rest wait.
const instancesPerCore = 8

// PerCall is the transport that gives each request a fresh instance of its server, and takes that through the handshake first.
// Whatever limits an instance therefore limits one request, however long the server has been in use.
type PerCall struct {
	start func() (Transport, error)
	// failed hears of each instance that ends before it has replied.
	failed   func(cause error)
	turns    share.FairSemaphore
	ctx      context.Context
	end      context.CancelCauseFunc
	running  sync.WaitGroup
	receiver Receiver
	// ready is closed once receiver is set.
	ready chan struct{}

	mu sync.Mutex
	// opening is the handshake so far, which each new instance is sent.
	opening [][]byte
	byID    map[uint64]*oneCall
}

// NewPerCall makes its instances with start.
func NewPerCall(start func() (Transport, error), failed func(cause error)) *PerCall {
	ctx, end := context.WithCancelCause(context.Background())
	return &PerCall{
		start: start, failed: failed,
		ctx: ctx, end: end, ready: make(chan struct{}), byID: map[uint64]*oneCall{},
	}
}

// Run implements Transport.
func (p *PerCall) Run(receiver Receiver) error {
	p.receiver = receiver
	close(p.ready)
	<-p.ctx.Done()
	p.Stop()
	return context.Cause(p.ctx)
}

// Stop implements Transport.
func (p *PerCall) Stop() {
	p.mu.Lock()
	p.end(nil)
	p.mu.Unlock()
	p.running.Wait()
}

// Send implements Transport.
func (p *PerCall) Send(frame *Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return
	}
	if frame.ID != 0 {
		ctx, end := context.WithCancel(p.ctx)
		call := &oneCall{perCall: p, frame: frame, ctx: ctx, end: end}
		p.byID[frame.ID] = call
		p.running.Go(call.run)
		return
	}
	text := frame.Claim()
	message, _ := jsonrpc.Parse(text) // it is the bridge's own
	switch {
	case message.Method == mcp.Initialized:
		p.opening = append(p.opening, text)
	case message.Method == mcp.Cancelled:
		if call := p.byID[RequestID(rawjson.Get(message.Params, "requestId"))]; call != nil {
			call.end()
		}
	case message.IsResponse():
		id, own, _ := strings.Cut(rawjson.String(message.ID), " ")
		if call := p.byID[RequestID([]byte(id))]; call != nil && call.instance != nil {
			call.instance.Send(newFrame(0, rawjson.Replace(text, []byte(own), "id")))
		}
	}
}

// attach gives a call its instance, and returns the messages to send it: the handshake, and then the request.
func (p *PerCall) attach(call *oneCall, instance Transport, request []byte) [][]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	call.instance = instance
	messages := append(slices.Clone(p.opening), request)
	if call.method == mcp.Initialize || call.method == mcp.SetLogLevel {
		p.opening = append(p.opening, request)
	}
	return messages
}

func (p *PerCall) forget(call *oneCall) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.byID, call.frame.ID)
}

// oneCall is one request with its instance, whose Receiver it is.
type oneCall struct {
	perCall *PerCall
	frame   *Frame
	ctx     context.Context
	end     context.CancelFunc
	// instance is set by PerCall.attach.
	instance Transport

	// The rest belongs to the goroutine of run. awaited is the request whose reply lets the unsent messages go on.
	unsent  [][]byte
	awaited uint64
	method  string
	replied bool
}

func (c *oneCall) run() {
	p := c.perCall
	defer p.forget(c)
	defer c.end()
	<-p.ready
	release, err := p.turns.Acquire(c.ctx, share.Resource{Limit: instancesPerCore * runtime.GOMAXPROCS(0)}, "")
	if err != nil {
		return
	}
	defer release()
	request := c.frame.Claim()
	if request == nil { // its sender has taken it back
		return
	}
	c.method = rawjson.String(rawjson.Get(request, "method"))
	exit := c.converse(request)
	switch {
	case c.replied || p.ctx.Err() != nil:
	case c.ctx.Err() != nil:
		p.receiver.Fail(c.frame.ID, context.Canceled)
	case c.method == mcp.Discover || c.method == mcp.Initialize: // the server does not start at all
		p.end(exit)
	default:
		p.failed(exit)
		failure := fault.New(fault.ServerFailed, "the server ended during the call, so the tool may have run: %v", exit)
		failure.Exhausted = fault.From(exit).Exhausted
		p.receiver.Fail(c.frame.ID, failure)
	}
}

// converse returns how the instance ended.
func (c *oneCall) converse(request []byte) error {
	p := c.perCall
	instance, err := p.start()
	if err != nil {
		return err
	}
	c.unsent = p.attach(c, instance, request)
	defer context.AfterFunc(c.ctx, instance.Stop)()
	c.sendUpToRequest()
	return instance.Run(c)
}

func (c *oneCall) sendUpToRequest() {
	c.awaited = 0
	for c.awaited == 0 && len(c.unsent) > 0 {
		c.awaited = RequestID(rawjson.Get(c.unsent[0], "id"))
		c.instance.Send(newFrame(c.awaited, slices.Clone(c.unsent[0])))
		c.unsent = c.unsent[1:]
	}
}

// Receive implements Receiver. It makes the ids of the instance's own requests unique among instances.
func (c *oneCall) Receive(text []byte, _ uint64) {
	var message jsonrpc.Message
	if rawjson.Valid(text) {
		message, _ = jsonrpc.Parse(text) // the receiver tells of a message that is none
	}
	switch isReply := message.ID != nil && message.IsResponse(); {
	case isReply && RequestID(message.ID) != c.awaited, c.replied: // one instance must not answer for another
		return
	case isReply && c.awaited != c.frame.ID:
		c.sendUpToRequest()
		return
	case isReply:
		c.replied = true
		defer c.end()
	case message.ID != nil:
		text = rawjson.Replace(text, rawjson.Quote(strconv.FormatUint(c.frame.ID, 10)+" "+string(message.ID)), "id")
	case strings.HasSuffix(message.Method, "/list_changed"): // it holds for no other instance
		return
	}
	c.perCall.receiver.Receive(text, c.frame.ID)
}

// Fail implements Receiver.
func (c *oneCall) Fail(id uint64, err error) {
	if id == c.frame.ID && !errors.Is(err, ErrNotSent) { // an instance that reads nothing has ended, and run says why
		c.perCall.receiver.Fail(id, err)
		c.end()
	}
}

// Package upstream is one connection to one MCP server, in any revision. Conn gives requests their ids, sends and receives.
// Beside it stand the handshake, in Open, and the Router, which finds the call that a server's question belongs to.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
)

// ErrNotSent ends a request that the server cannot have seen, so it is safe to send again.
var ErrNotSent = errors.New("the server went away before the request was sent")

// Options describe the bridge's end of a connection. Callbacks run on the reader and must not block.
type Options struct {
	// Name is the server's, for messages.
	Name string
	Log  *slog.Logger
	// Redact removes the server's secrets from text that is about to be logged.
	Redact func(string) string
	// Masked are a user's secrets, which are taken out of every message.
	Masked []string
	// Notify takes the notifications that belong to no call.
	Notify func(method string, params []byte)
	// MaxRequest is the largest request that the server survives, or 0 for any.
	MaxRequest config.Size
	// SharedByUsers is set when callers must be kept apart, so that nothing is delivered unless it names its call.
	SharedByUsers bool
	// Askers is what is known of the server's tools that ask. It is nil where each question names its call.
	Askers *Askers
	// Roots is the answer to roots/list, or nil.
	Roots []byte
	// Session is set when the process serves one session, which then hears what no call does.
	Session Session
	// SessionRoots lets Session answer roots/list.
	SessionRoots bool
}

// Session is the one session that a process serves.
type Session interface {
	// Hear takes a log line.
	Hear(params []byte)
	// Answer answers or refuses the question before it returns.
	Answer(*Question)
}

// Peer describes the server.
type Peer struct {
	Revision     string
	Capabilities []byte
	Info         []byte
	Instructions string
}

// Stateless reports whether the server speaks the revision with no handshake.
func (p *Peer) Stateless() bool { return p.Revision == mcp.Stateless }

// Has reports whether the server declared the capability at path.
func (p *Peer) Has(path ...string) bool { return mcp.Declares(p.Capabilities, path...) }

// Conn multiplexes any number of callers onto one server. It is safe for concurrent use.
type Conn struct {
	// Server is what the handshake revealed. It is fixed once Open has returned.
	Server Peer
	Router *Router

	options    Options
	transport  Transport
	identity   []byte
	mailBudget mailBudget
	done       chan struct{}
	lastID     atomic.Uint64
	heard      atomic.Uint64
	ended      atomic.Bool
	worked     atomic.Bool

	mu sync.Mutex
	// inFlight holds each request until the server replies, abandoned ones for a while too.
	inFlight map[uint64]*Pending
	// taskProgress holds, by request, what takes the progress that follows a reply which announced a task.
	taskProgress map[uint64]*Pending
	closeCause   error
	err          error
}

// New starts reading from a transport. Open must follow.
func New(transport Transport, options Options) *Conn {
	c := &Conn{
		options: options, transport: transport, identity: mcp.Identity(), done: make(chan struct{}),
		inFlight: map[uint64]*Pending{}, taskProgress: map[uint64]*Pending{},
	}
	c.mailBudget.limit = int64(config.Budget())
	c.Router = newRouter(c)
	go func() { c.end(transport.Run(reader{c})) }()
	return c
}

// Done is closed when the connection has ended and nothing of it is left.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err says why the connection ended, or is nil while it lasts.
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Ended reports whether the connection takes no more requests.
func (c *Conn) Ended() bool { return c.ended.Load() }

// Worked reports whether the server has replied to any caller's call.
func (c *Conn) Worked() bool { return c.worked.Load() }

// CloseBecause is Close with a cause, which the calls still in flight are told.
func (c *Conn) CloseBecause(cause error) {
	c.mu.Lock()
	c.closeCause = cause
	c.mu.Unlock()
	c.Close()
}

// Close ends the connection and waits until it has.
func (c *Conn) Close() {
	c.transport.Stop()
	<-c.done
}

// Usage measures the server's processes.
func (c *Conn) Usage() Usage { return UsageOf(c.transport) }

// Notify sends a notification.
func (c *Conn) Notify(method string, params []byte) { c.sendText(jsonrpc.Request(nil, method, params)) }

func (c *Conn) sendText(text []byte) { c.transport.Send(newFrame(0, text)) }

// Start sends a request at once. The caller takes events until the Reply, or calls Abandon.
// One that may ask questions goes through Router.Start.
func (c *Conn) Start(request *Request) *Pending {
	pending := newPending(c, c.lastID.Add(1), request)
	c.Router.track(pending)
	c.send(pending)
	return pending
}

// Do sends a request and returns its result, for callers that want nothing in between.
func (c *Conn) Do(ctx context.Context, request *Request) ([]byte, error) {
	pending := c.Start(request)
	event := pending.await(ctx, Reply)
	if event.Kind != Reply {
		pending.Abandon("the request was cancelled")
	}
	return event.Body, event.Err
}

func (c *Conn) send(pending *Pending) {
	if err := c.register(pending); err != nil {
		c.deliver(pending, Event{Kind: Reply, Err: err})
	}
}

func (c *Conn) register(pending *Pending) error {
	if limit := c.options.MaxRequest; limit > 0 && pending.size > int(limit) {
		return fault.New(fault.TooLarge,
			"server %q takes requests of up to %s: send less, or raise its maxRequest if it can take more", c.options.Name, limit)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return ErrNotSent
	}
	c.inFlight[pending.frame.ID] = pending
	c.transport.Send(pending.frame)
	return nil
}

// find returns a request that is in flight, or what takes its task's progress, or nil.
func (c *Conn) find(id uint64) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.inFlight[id], c.taskProgress[id])
}

// finish ends a request with its last event, if it is still in flight.
func (c *Conn) finish(id uint64, reply Event) {
	c.mu.Lock()
	pending := c.inFlight[id]
	delete(c.inFlight, id)
	if pending != nil && pending.wantsTask && reply.Err == nil && !pending.mailbox.isClosed() {
		pending.later = newTaskProgress(pending)
		c.taskProgress[id] = pending.later
	}
	c.mu.Unlock()
	if pending != nil {
		c.deliver(pending, reply)
	}
}

func (c *Conn) deliver(pending *Pending, reply Event) {
	c.Router.untrack(pending, reply)
	pending.mailbox.finish(reply)
}

// takeTaskProgress returns, once, what takes the progress that follows a request's reply.
func (c *Conn) takeTaskProgress(pending *Pending) *Pending {
	c.mu.Lock()
	defer c.mu.Unlock()
	later := pending.later
	pending.later = nil
	return later
}

func (c *Conn) forgetTaskProgress(id uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.taskProgress, id)
}

func (c *Conn) end(cause error) {
	c.mu.Lock()
	cause = cmp.Or(c.closeCause, cause)
	c.err = cause
	c.ended.Store(true)
	cutOff := slices.Collect(maps.Values(c.inFlight))
	c.mu.Unlock()

	failure := fault.New(fault.ServerFailed, "server %q ended during the call, so the tool may have run: %s",
		c.options.Name, c.options.Redact(cause.Error()))
	failure.Exhausted = fault.From(cause).Exhausted
	c.Router.close()
	for _, pending := range cutOff {
		reply := Event{Kind: Reply, Err: failure}
		if pending.frame.Claim() != nil {
			reply.Err = ErrNotSent
		}
		c.finish(pending.frame.ID, reply)
	}
	close(c.done)
}

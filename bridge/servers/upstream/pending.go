package upstream

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// replyGrace is how long a server gets to end a call by itself once its question was refused.
	replyGrace = time.Second
	// abandonedFor is how long a cancelled call counts as running, if its server does not reply.
	abandonedFor = 10 * time.Second
)

// errNoReply ends a cancelled call that the server may still be running.
var errNoReply = fmt.Errorf("the server never replied: %w", context.Canceled)

// Pending is a request in flight.
type Pending struct {
	conn         *Conn
	frame        *Frame
	size         int
	conversation string
	subject      string
	task         string
	wantsTask    bool
	listens      bool
	mailbox      mailbox
	// later takes the progress that follows the reply. It belongs to the Conn until TaskProgress has returned it.
	later *Pending
	// followsTask is set on such a Pending.
	followsTask bool
	// isCancelled is set once the server has been told, after which a reply does not show that the call ran to its end.
	isCancelled atomic.Bool
}

func newPending(conn *Conn, id uint64, request *Request) *Pending {
	text := request.encode(id, &conn.Server, conn.identity)
	frame := newFrame(id, text)
	frame.Headers = request.Headers
	return &Pending{
		conn: conn, frame: frame, size: len(text),
		conversation: request.Conversation, subject: request.Subject, task: request.Task,
		wantsTask: request.Params.Get("task") != nil, listens: request.Method == mcp.Listen,
		mailbox: mailbox{budget: &conn.mailBudget, ready: make(chan struct{}, 1)},
	}
}

func newTaskProgress(first *Pending) *Pending {
	return &Pending{
		conn: first.conn, frame: first.frame, followsTask: true,
		mailbox: mailbox{budget: first.mailbox.budget, ready: make(chan struct{}, 1), reply: Event{Kind: Reply}},
	}
}

// Ready signals that Take has an event.
func (p *Pending) Ready() <-chan struct{} { return p.mailbox.ready }

// Take returns the next event, or one of no kind if there is none.
func (p *Pending) Take() Event { return p.mailbox.take() }

// await returns the first event of the given kind, or the reply if that comes first.
// When ctx ends, it returns the cause in an event of no kind.
func (p *Pending) await(ctx context.Context, kind EventKind) Event {
	for {
		select {
		case <-p.Ready():
			if event := p.Take(); event.Kind == kind || event.Kind == Reply {
				return event
			}
		case <-ctx.Done():
			return Event{Err: context.Cause(ctx)}
		}
	}
}

func (p *Pending) replyWithin(ctx context.Context, limit time.Duration) Event {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.await(ctx, Reply)
}

// attempt waits no longer than limit for a reply that does not matter.
func (p *Pending) attempt(ctx context.Context, limit time.Duration) {
	p.replyWithin(ctx, limit)
	p.forget()
}

// forget stops waiting for the reply, and does not tell the server.
func (p *Pending) forget() { p.conn.finish(p.frame.ID, Event{Kind: Reply, Err: errNoReply}) }

// TaskProgress returns what takes the progress that comes after the reply, since a request's token lasts as long as its task.
// It is nil unless the request asked for a task. Its last step must be Abandon.
func (p *Pending) TaskProgress() *Pending {
	if !p.wantsTask {
		return nil
	}
	return p.conn.takeTaskProgress(p)
}

// Abandon gives up on the call and its waiting events, and tells the server unless it has replied.
func (p *Pending) Abandon(reason string) {
	wasWaiting := p.mailbox.close()
	if p.followsTask {
		p.conn.forgetTaskProgress(p.frame.ID)
	}
	if untaken := p.TaskProgress(); untaken != nil {
		untaken.Abandon(reason)
	}
	switch {
	case !wasWaiting:
	case p.frame.Claim() != nil:
		p.conn.finish(p.frame.ID, Event{Kind: Reply, Err: ErrNotSent})
	case p.conn.Router.abandon(p, reason):
		// A cancelled request gets no reply, and only a reply clears the way for the next caller's question.
		after(replyGrace, func() { p.cancel(reason) })
	default:
		p.cancel(reason)
	}
}

func (p *Pending) cancel(reason string) {
	if p.mailbox.hasReply() {
		return
	}
	p.isCancelled.Store(true)
	p.conn.Notify(mcp.Cancelled, rawjson.Build(rawjson.Field("requestId", rawjson.Int(int64(p.frame.ID))), rawjson.Text("reason", reason)))
	after(abandonedFor, p.forget)
}

// after is time.AfterFunc for work whose panic must not end the bridge.
func after(delay time.Duration, work func()) *time.Timer {
	return time.AfterFunc(delay, func() {
		defer fault.Recover(nil)
		work()
	})
}

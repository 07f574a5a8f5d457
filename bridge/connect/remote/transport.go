// Package remote reaches a server over HTTP: Streamable HTTP in both eras, and the older HTTP+SSE.
package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

const (
	// Each kind of POST has its own limit, so that calls that wait for an answer cannot keep that answer out.
	maxRequests = 1024
	maxListens  = 1024
	maxNotices  = 64
	// maxQueuedFrames is reached only by a server that keeps asking while it accepts no answer.
	maxQueuedFrames = 1 << 16
	// drainWait is how long requests in flight may take to learn their outcome once the link is lost.
	drainWait = 2 * time.Second
)

var errStopped = errors.New("the connection was closed")

// Transport is one link to a remote server. It is safe for concurrent use.
type Transport struct {
	client    *client
	name      string
	sseOnly   bool
	maxResult config.Size
	receiver  upstream.Receiver

	// open ends when the link takes no more requests, and ctx when those in flight are given up too.
	open, ctx context.Context
	lose      context.CancelCauseFunc
	kill      context.CancelFunc
	done      chan struct{}
	workers   sync.WaitGroup
	queued    atomic.Int64
	wake      chan struct{}

	requestSlots, listenSlots, noticeSlots slots

	session atomic.Pointer[session]
	// initialized is closed once the server has been told that the handshake is complete.
	initialized    chan struct{}
	initializeOnce sync.Once

	mu       sync.Mutex
	queue    []*upstream.Frame
	requests map[uint64]*request
}

// New prepares a link that accepts messages of up to maxResult bytes. account may be nil. Nothing is sent before Run.
func New(server *config.Server, account upstream.Account, maxResult config.Size) (*Transport, error) {
	client, err := newClient(server, account)
	if err != nil {
		return nil, err
	}
	t := &Transport{
		client: client, name: server.Name, sseOnly: server.Type == "sse", maxResult: maxResult,
		done: make(chan struct{}), wake: make(chan struct{}, 1), initialized: make(chan struct{}), requests: map[uint64]*request{},
		requestSlots: make(slots, maxRequests), listenSlots: make(slots, maxListens), noticeSlots: make(slots, maxNotices),
	}
	t.ctx, t.kill = context.WithCancel(context.Background())
	t.open, t.lose = context.WithCancelCause(t.ctx)
	t.session.Store(&session{})
	return t, nil
}

// Send implements upstream.Transport.
func (t *Transport) Send(frame *upstream.Frame) {
	if t.queued.Add(1) > maxQueuedFrames {
		t.lose(fmt.Errorf("more than %d messages are waiting for the server", maxQueuedFrames))
		return
	}
	t.mu.Lock()
	t.queue = append(t.queue, frame)
	t.mu.Unlock()
	wait.Wake(t.wake)
}

// Run implements upstream.Transport.
func (t *Transport) Run(receiver upstream.Receiver) error {
	defer close(t.done)
	t.receiver = receiver
	for t.open.Err() == nil {
		select {
		case <-t.wake:
			t.dispatch()
		case <-t.open.Done():
		}
	}
	receiver.Fail(0, upstream.ErrNotSent) // new callers wait for the next link
	deadline := time.AfterFunc(drainWait, t.kill)
	t.workers.Wait()
	deadline.Stop()
	t.kill()
	t.endSession()
	t.client.close()
	return context.Cause(t.open)
}

// Stop implements upstream.Transport.
func (t *Transport) Stop() {
	t.lose(errStopped)
	t.kill()
	<-t.done
}

func (t *Transport) dispatch() {
	t.mu.Lock()
	frames := t.queue
	t.queue = nil
	t.mu.Unlock()
	for _, frame := range frames {
		t.workers.Go(func() { t.sendFrame(frame) })
	}
}

func (t *Transport) sendFrame(frame *upstream.Frame) {
	defer t.queued.Add(-1)
	if frame.ID == 0 {
		if err := guarded(func() { t.sendNotice(frame.Claim()) }); err != nil {
			t.lose(err) // the server may be waiting for this message
		}
	} else if err := guarded(func() { t.sendRequest(frame) }); err != nil {
		t.receiver.Fail(frame.ID, err)
	}
}

// goRead runs a reader of the session's stream. A panic ends the link, since the replies to any call may come there.
func (t *Transport) goRead(read func()) {
	t.workers.Go(func() {
		if err := guarded(read); err != nil {
			t.lose(err)
		}
	})
}

// guarded returns a panic in work as an error.
func guarded(work func()) (err error) {
	defer fault.Recover(&err)
	work()
	return nil
}

// slots bounds how many of something run at once.
type slots chan struct{}

func (s slots) take(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s slots) release() { <-s }

// Package prestart starts processes before they are needed.
package prestart

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
)

// spare is a process that has been started ahead of need, and has served nobody. It is its own launch.Occupant.
type spare struct {
	plan     *launch.Plan
	stop     context.CancelFunc
	admitted atomic.Bool
	isReady  atomic.Bool
	// conn is set once the process has been through its handshake.
	conn atomic.Pointer[upstream.Conn]
	// isWanted is set once a caller waits for it, or it has been told to end. Either way it cannot be evicted any more.
	isWanted atomic.Bool
	// offer has the process for one caller to take, and done is closed once that cannot be.
	offer      chan *launch.Process
	done       chan struct{}
	assignedTo atomic.Pointer[launch.Request]
}

// newSpare returns the context to run it with.
func newSpare(plan *launch.Plan) (*spare, context.Context) {
	ctx, stop := context.WithCancel(context.Background())
	return &spare{plan: plan, stop: stop, offer: make(chan *launch.Process), done: make(chan struct{})}, ctx
}

// startSpare starts one for whoever comes next.
func startSpare(like *launch.Plan, starter launch.Starter) *spare {
	s, ctx := newSpare(launch.CommonPlan(like.Server))
	s.plan.Hello = like.Hello
	if like.Session != nil {
		s.plan.Session = s
	}
	go s.run(ctx, starter)
	return s
}

func (s *spare) run(ctx context.Context, starter launch.Starter) {
	defer close(s.done)
	defer s.stop()
	process, err := starter.Start(ctx, launch.Request{Plan: s.plan, Occupant: s, Notify: s.notify})
	if err != nil {
		return
	}
	s.conn.Store(process.Conn)
	listing, cancel := launch.WithStartTimeout(ctx, s.plan)
	_, _ = upstream.List(listing, process.Conn, mcp.ListTools, "tools") // a runtime is slow the first time that it does anything
	cancel()
	s.isReady.Store(true)
	select {
	case s.offer <- process:
		return
	case <-process.Conn.Done():
	case <-ctx.Done():
	}
	process.Conn.Close()
}

// fits reports whether the process has been told what a plan would tell it.
func (s *spare) fits(plan *launch.Plan) bool {
	return reflect.DeepEqual(s.plan.Hello, plan.Hello) && (s.plan.Session == nil) == (plan.Session == nil)
}

// take returns the process for a request, or nil once nothing of the spare is left.
func (s *spare) take(ctx context.Context, request launch.Request) *launch.Process {
	if s.admitted.Load() && s.fits(request.Plan) && s.isWanted.CompareAndSwap(false, true) {
		s.assignedTo.Store(&request)
		request.Occupant.Admitted()
		select {
		case process := <-s.offer:
			if !process.Conn.Ended() && process.Slot.Assign(request.Plan.Claimant, request.Occupant) {
				return process
			}
			process.Conn.Close()
		case <-s.done:
		case <-ctx.Done():
		}
	}
	s.discard()
	<-s.done // it may hold a port or a lock
	return nil
}

func (s *spare) discard() {
	s.isWanted.Store(true)
	s.stop()
}

func (s *spare) notify(method string, params []byte) {
	if request := s.assignedTo.Load(); request != nil {
		request.Notify(method, params)
	}
}

// Hear implements upstream.Session.
func (s *spare) Hear(params []byte) {
	if request := s.assignedTo.Load(); request != nil {
		request.Plan.Session.Hear(params)
	}
}

// Answer implements upstream.Session.
func (s *spare) Answer(question *upstream.Question) {
	if request := s.assignedTo.Load(); request != nil {
		request.Plan.Session.Answer(question)
		return
	}
	question.Refuse(jsonrpc.Errorf(jsonrpc.CodeInternal, "no client has connected yet"))
}

func (s *spare) Priority() launch.Priority {
	if request := s.assignedTo.Load(); request != nil {
		return request.Occupant.Priority()
	}
	return launch.Ahead
}

func (*spare) Queued(error) {}

func (s *spare) Admitted() { s.admitted.Store(true) }

// IdleSince makes a spare the first to be evicted, even while it is starting.
func (s *spare) IdleSince() (time.Time, bool) { return time.Time{}, !s.isWanted.Load() }

func (s *spare) Evict(string) bool {
	evicted := s.isWanted.CompareAndSwap(false, true)
	if evicted {
		s.stop()
	}
	return evicted
}

func (*spare) Yield(string, time.Duration) {}

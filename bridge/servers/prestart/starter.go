package prestart

import (
	"context"
	"sync"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/wait"
)

// A spare starts once no process has written for a while. That time doubles with each spare that a write has made stale,
// so that a busy server is not started over and over.
const (
	minQuiet = 250 * time.Millisecond
	maxQuiet = time.Minute
)

// Applies reports whether a server's next process can be started before its owner is known.
func Applies(server *config.Server) bool {
	return server.Spare && server.Scope != config.ScopeShared && !server.NeedsOwner() && !server.ClientRoots && server.URL == ""
}

// Starter keeps one spare process of a server, and gives it to the next owner who needs one.
// Many servers read a file at their start and later write it back whole, so a spare never outlives a write. It is safe for concurrent use.
type Starter struct {
	next   launch.Starter
	writes *Writes

	mu sync.Mutex
	// like is the plan that the next spare is to fit, or nil while none is wanted.
	like  *launch.Plan
	spare *spare
	// timer starts the next spare, or ends this one.
	timer  *time.Timer
	quiet  time.Duration
	closed bool
}

// New wraps the Starter of a server to which Applies.
func New(next launch.Starter, writes *Writes) *Starter {
	s := &Starter{next: next, writes: writes, quiet: minQuiet}
	writes.starter.Store(s)
	return s
}

// Start implements launch.Starter.
func (s *Starter) Start(ctx context.Context, request launch.Request) (*launch.Process, error) {
	plan := request.Plan
	var process *launch.Process
	var err error
	if waiting := s.takeSpare(); waiting != nil {
		process = waiting.take(ctx, request)
	}
	if process == nil {
		request.Occupant.Queued(nil)
		process, err = s.next.Start(ctx, request)
	}
	switch {
	case err != nil: // a spare would fail too
	case plan.Key.Owner != "":
		s.expect(plan)
	case plan.Server.Start != config.StartOnDemand:
		s.expect(launch.WebPlan(plan.Server))
	}
	return process, err
}

func (s *Starter) takeSpare() *spare {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.spare
	s.spare, s.like = nil, nil
	s.stopTimer()
	return taken
}

// expect has a spare started for an owner like the latest.
func (s *Starter) expect(like *launch.Plan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.like, s.quiet = like, minQuiet
	s.schedule()
}

func (s *Starter) discardStale() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopTimer()
	if s.spare != nil && !s.spare.isWanted.Load() {
		s.spare.discard()
		s.quiet = min(2*s.quiet, maxQuiet)
	}
}

func (s *Starter) resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schedule()
}

// Discard ends the spare, and returns a channel that is closed when it is gone. The next start brings another.
func (s *Starter) Discard() <-chan struct{} {
	taken := s.takeSpare()
	if taken == nil {
		gone := make(chan struct{})
		close(gone)
		return gone
	}
	taken.discard()
	return taken.done
}

// Close is Discard for good.
func (s *Starter) Close() <-chan struct{} {
	s.writes.starter.CompareAndSwap(s, nil)
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	return s.Discard()
}

func (s *Starter) schedule() {
	hasSpare := s.spare != nil && !s.spare.isWanted.Load()
	if s.like == nil || s.writes.running.Load() > 0 || s.closed || hasSpare {
		return
	}
	s.after(s.quiet, s.startSpare)
}

func (s *Starter) startSpare() {
	if s.spare != nil && !wait.IsClosed(s.spare.done) { // the last one has yet to exit
		s.after(minQuiet, s.startSpare)
		return
	}
	s.spare = startSpare(s.like, s.next)
	if server := s.like.Server; server.Start == config.StartOnDemand {
		s.after(server.IdleTimeout, func() {
			s.spare.discard()
			s.like = nil
		})
	}
}

// after replaces the timer. work runs under the lock, unless the timer has been replaced or stopped by then.
func (s *Starter) after(delay time.Duration, work func()) {
	s.stopTimer()
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.timer == timer {
			work()
		}
	})
	s.timer = timer
}

func (s *Starter) stopTimer() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
}

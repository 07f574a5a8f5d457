package cluster

import (
	"context"
	"sync"
	"time"
)

// placement is what a node knows of where a user is.
type placement struct {
	node             string
	checked, renewed time.Time
	// leftovers is set while this node may have processes of the user that missed another node's writes.
	leftovers bool
}

// entry is one user in a node's cache. It is safe for concurrent use.
type entry struct {
	name string
	// updating lets one request at a time look the user up or release them.
	updating chan struct{}

	mu    sync.Mutex
	known placement
	calls int
	// idle is nil until calls are refused, and is closed when the last one has ended.
	idle chan struct{}
}

func newEntry(name string) *entry { return &entry{name: name, updating: make(chan struct{}, 1)} }

func (e *entry) beginUpdate(ctx context.Context) error {
	select {
	case e.updating <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (e *entry) endUpdate() { <-e.updating }

func (e *entry) placement() placement {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.known
}

func (e *entry) setPlacement(known placement) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.known = known
}

func (e *entry) beginCall() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.idle != nil {
		return false
	}
	e.calls++
	return true
}

func (e *entry) endCall() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls--
	if e.calls == 0 && e.idle != nil {
		close(e.idle)
	}
}

// refuseCalls returns a channel that is closed when the calls in flight have ended.
func (e *entry) refuseCalls() <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.idle == nil {
		e.idle = make(chan struct{})
		if e.calls == 0 {
			close(e.idle)
		}
	}
	return e.idle
}

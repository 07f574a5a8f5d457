package share

import (
	"context"
	"sync"

	"mcpbridge/bridge/wait"
)

// FairSemaphore lets a few callers at a time use each of any number of resources. Those who wait are served in Rotation.
// The zero FairSemaphore is ready, and is safe for concurrent use.
type FairSemaphore struct {
	mu    sync.Mutex
	inUse map[Resource]*turns
}

// Resource names what callers take turns on, and says how many may use it at once.
type Resource struct {
	Name  string
	Limit int
}

type turns struct {
	holders int
	waiting Rotation[chan struct{}]
}

// Acquire waits for a turn, or returns ctx's cause. release ends the turn, and may be called more than once.
func (s *FairSemaphore) Acquire(ctx context.Context, resource Resource, owner string) (release func(), err error) {
	granted := make(chan struct{})
	s.change(resource, func(t *turns) { t.waiting.Push(owner, granted) })
	release = sync.OnceFunc(func() {
		s.change(resource, func(t *turns) { t.release(owner, granted) })
	})
	if err := wait.For(ctx, granted); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (s *FairSemaphore) change(resource Resource, edit func(*turns)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inUse == nil {
		s.inUse = map[Resource]*turns{}
	}
	t := s.inUse[resource]
	if t == nil {
		t = &turns{}
		s.inUse[resource] = t
	}
	edit(t)
	for t.holders < resource.Limit && !t.waiting.IsEmpty() {
		owner, granted := t.waiting.Next()
		t.waiting.Serve(owner, granted)
		t.holders++
		close(granted)
	}
	if t.holders == 0 {
		delete(s.inUse, resource)
	}
}

func (t *turns) release(owner string, granted chan struct{}) {
	if wait.IsClosed(granted) {
		t.holders--
		return
	}
	t.waiting.Remove(owner, granted)
}

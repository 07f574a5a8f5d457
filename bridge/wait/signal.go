package wait

import "sync/atomic"

// Signal wakes everybody who waits for a change. Take Changed before looking at the state, so that no change is missed.
// The zero Signal is ready, and is safe for concurrent use.
type Signal struct{ next atomic.Pointer[chan struct{}] }

// Changed returns a channel that is closed at the next Broadcast.
func (s *Signal) Changed() <-chan struct{} {
	for {
		if next := s.next.Load(); next != nil {
			return *next
		}
		fresh := make(chan struct{})
		if s.next.CompareAndSwap(nil, &fresh) {
			return fresh
		}
	}
}

// Broadcast costs next to nothing while nobody waits.
func (s *Signal) Broadcast() {
	if s.next.Load() == nil {
		return
	}
	if next := s.next.Swap(nil); next != nil {
		close(*next)
	}
}

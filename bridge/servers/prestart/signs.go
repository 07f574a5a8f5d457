package prestart

import (
	"context"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/servers/launch"
)

const (
	maxSigns = 256
	// signTTL is when a user has either called or will not.
	signTTL = 30 * time.Second
)

// Sign says that a user may be about to call.
type Sign struct {
	// User is a launch.Plan's. Server is empty for a sign that names none.
	User, Server string
	// Resolve returns who they are and the servers that they may use, or a nil owner if their credential has ended.
	// It is called only when there is time for a start, so that a sign costs its request nothing.
	Resolve func(context.Context) (*launch.Owner, []*Early)
	// PassOn, if set, is called for a user whose processes do not run here.
	PassOn func(context.Context)
}

type queuedSign struct {
	Sign
	expires time.Time
	// tried has the servers that it has been spent on. Only the scheduler's goroutine uses it.
	tried []string
}

// signs is a bounded queue that gives the newest first, since a user in a backlog has called by their turn. It is safe for concurrent use.
type signs struct {
	mu sync.Mutex
	// queue has the oldest first.
	queue []*queuedSign
}

func (s *signs) push(sign Sign) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = slices.DeleteFunc(s.queue, func(old *queuedSign) bool { return old.User == sign.User && old.Server == sign.Server })
	if len(s.queue) == maxSigns {
		s.queue = slices.Delete(s.queue, 0, 1)
	}
	s.queue = append(s.queue, &queuedSign{Sign: sign, expires: time.Now().Add(signTTL)})
}

// newest returns nil if all have expired.
func (s *signs) newest() *queuedSign {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 && time.Now().Before(s.queue[len(s.queue)-1].expires) {
		return s.queue[len(s.queue)-1]
	}
	s.queue = nil
	return nil
}

func (s *signs) remove(matches func(*queuedSign) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = slices.DeleteFunc(s.queue, matches)
}

// Package calls follows the calls that report to an event stream, and keeps their outcomes for a while.
package calls

import (
	"container/list"
	"crypto/rand"
	"sync"
	"time"

	"mcpbridge/bridge/fault"
)

// The bounds on finished calls. The oldest go first.
const (
	keepFor      = time.Hour
	maxKept      = 10_000
	maxKeptBytes = 256 << 20
)

// Publisher puts an event on a principal's stream.
type Publisher interface {
	Publish(owner, connection, eventType string, data []byte)
}

// Registry holds the calls. It is safe for concurrent use.
type Registry struct {
	events Publisher
	// baseURL goes before the paths that events and documents name.
	baseURL string

	mu        sync.Mutex
	calls     map[string]*Call
	kept      list.List
	keptBytes int
}

// NewRegistry makes an empty registry.
func NewRegistry(events Publisher, baseURL string) *Registry {
	return &Registry{events: events, baseURL: baseURL, calls: map[string]*Call{}}
}

// Begin starts following a call.
func (r *Registry) Begin(owner, connection, tool string) *Call {
	call := &Call{ID: rand.Text(), registry: r, owner: owner, connection: connection, tool: tool, status: Running}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[call.ID] = call
	return call
}

// Find returns one of the owner's calls. Another's is as unknown as one that never was.
func (r *Registry) Find(owner, id string) (*Call, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if call := r.calls[id]; call != nil && call.owner == owner {
		return call, nil
	}
	return nil, fault.New(fault.NotFound, "no such call: finished calls are kept for up to %s", keepFor)
}

// keep holds a finished call within the bounds. The caller holds r.mu.
func (r *Registry) keep(call *Call) {
	call.place = r.kept.PushBack(call)
	r.keptBytes += call.size
	call.expiry = time.AfterFunc(keepFor, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.forget(call)
	})
	for r.kept.Len() > maxKept || r.keptBytes > maxKeptBytes && r.kept.Len() > 1 {
		oldest, _ := r.kept.Front().Value.(*Call)
		r.forget(oldest)
	}
}

func (r *Registry) forget(call *Call) {
	if r.calls[call.ID] == nil {
		return
	}
	delete(r.calls, call.ID)
	r.kept.Remove(call.place)
	r.keptBytes -= call.size
	call.expiry.Stop()
}

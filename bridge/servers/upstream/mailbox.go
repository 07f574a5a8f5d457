package upstream

import (
	"slices"
	"sync"
	"sync/atomic"

	"mcpbridge/bridge/wait"
)

const (
	// A caller who falls this far behind loses its oldest progress and log lines.
	maxMailboxEvents = 16384
	maxMailboxBytes  = 8 << 20
	// crowdedMailboxBytes is the limit while a connection's mailboxes together are over their budget.
	crowdedMailboxBytes = 8 << 10
)

// EventKind says what an Event carries.
type EventKind uint8

// The kinds of event. Reply is always a call's last.
const (
	Reply EventKind = iota + 1
	Progress
	Log
	Asked
	Acknowledged
)

// Event is one thing that the server said about a call.
type Event struct {
	Kind EventKind
	// Body is a notification's params or a reply's result.
	Body     []byte
	Question *Question
	Err      error
}

// mailBudget counts what all of a connection's mailboxes hold, those of ended calls too.
type mailBudget struct {
	limit int64
	used  atomic.Int64
}

// mailbox holds a request's events until its caller takes them, so that the reader never waits. It is safe for concurrent use.
type mailbox struct {
	budget *mailBudget
	ready  chan struct{}

	mu     sync.Mutex
	events []Event
	bytes  int
	reply  Event
	// closed is set once the caller wants no more events.
	closed bool
	// onReply, if set, is called when the reply comes to a mailbox that is not closed. It must not block.
	onReply func()
}

// take returns the next event, or one of no kind if there is none.
func (m *mailbox) take() Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.events) == 0 {
		return m.reply
	}
	event := m.events[0]
	m.drop(0)
	if len(m.events) > 0 || m.reply.Kind == Reply {
		wait.Wake(m.ready)
	}
	return event
}

func (m *mailbox) post(event Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	for m.isFarBehind() {
		oldest := slices.IndexFunc(m.events, func(e Event) bool { return e.Kind != Asked })
		if oldest < 0 {
			break
		}
		m.drop(oldest)
	}
	m.events = append(m.events, event)
	m.count(len(event.Body))
	wait.Wake(m.ready)
}

func (m *mailbox) finish(reply Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reply = reply
	wait.Wake(m.ready)
	if m.onReply != nil && !m.closed {
		m.onReply()
	}
}

// afterReply sets onReply, and calls it at once if the reply has come.
func (m *mailbox) afterReply(onReply func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.onReply = onReply
	if m.reply.Kind == Reply {
		onReply()
	}
}

// close drops the events, and reports whether the caller was still waiting for the reply.
func (m *mailbox) close() (wasWaiting bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	wasWaiting = !m.closed && m.reply.Kind != Reply
	m.closed = true
	m.events = nil
	m.count(-m.bytes)
	return wasWaiting
}

func (m *mailbox) isClosed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.closed
}

func (m *mailbox) hasReply() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reply.Kind == Reply
}

func (m *mailbox) isFarBehind() bool {
	isCrowded := m.budget.used.Load() > m.budget.limit
	return len(m.events) >= maxMailboxEvents || m.bytes > maxMailboxBytes || isCrowded && m.bytes > crowdedMailboxBytes
}

func (m *mailbox) count(change int) {
	if change != 0 {
		m.bytes += change
		m.budget.used.Add(int64(change))
	}
}

func (m *mailbox) drop(i int) {
	m.count(-len(m.events[i].Body))
	copy(m.events[1:i+1], m.events[:i]) // i is near the front, so this moves little
	m.events[0] = Event{}
	m.events = m.events[1:]
}

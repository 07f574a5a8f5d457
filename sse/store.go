package sse

import "context"

// Key names a stream. The same id is a different stream for each owner.
type Key struct{ Owner, ID string }

// Entry is an event with the id that resumes after it.
type Entry struct {
	ID    string
	Event []byte
}

// Store keeps the streams' events within Limits: a Buffer for one bridge, or Redis for several. It is safe for concurrent use.
type Store interface {
	// Add appends an event of one line to a stream, which need not be open yet. It never waits for a reader.
	Add(key Key, event []byte)
	// AddLater is Add for a caller that must not wait for the store either.
	AddLater(key Key, event []byte)
	// Forget drops an owner's streams.
	Forget(owner string)
	// Attach opens a cursor after the reader's LastEventID, or with none, after all that any reader has had.
	Attach(ctx context.Context, reader *Reader) (Cursor, error)
}

// Cursor is one reader's place in a stream.
type Cursor interface {
	// Ready signals that Next may have more.
	Ready() <-chan struct{}
	// Next returns up to MaxBatchEvents that follow, with a Gap in place of any that are gone. over says that no more will come.
	Next(ctx context.Context) (batch []Entry, over bool)
	// Position is the id that resumes where the cursor stands.
	Position() string
	// Unread keeps the last batch from counting as delivered.
	Unread()
	// Close detaches the reader.
	Close()
}

// The bounds on a batch. It fits the 64 events that r3labs buffers for a subscriber, with room for a Gap.
const (
	MaxBatchEvents = 60
	MaxBatchBytes  = 256 << 10
)

// LostPosition is that of a reader who is owed a Gap, so that one who leaves first is still told of it.
const LostPosition = "lost-0"

// Gap is the event that stands for lost ones.
func Gap() []byte {
	const reason = "events were lost before they were read: the buffer overflowed or expired, or its store was away"
	return encode("gap", []byte(`{"reason":"`+reason+`"}`))
}

package sse

import "context"

// cursor is one reader's place in a stream.
type cursor struct {
	buffer *Buffer
	stream *stream
	wake   chan struct{}
	after  uint64
	// deliveredBefore is what the stream had delivered before this reader's last batch.
	deliveredBefore uint64
	lost            bool
	bare            bool
	// displaced is set when a newer reader has taken a bare stream over.
	displaced bool
}

// Attach implements Store.
func (b *Buffer) Attach(_ context.Context, reader *Reader) (Cursor, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.stream(reader.Key)
	b.stopLingering(s)
	c := &cursor{buffer: b, stream: s, wake: make(chan struct{}, 1), bare: reader.Bare}
	c.after, c.lost = s.resume(reader.LastEventID)
	c.deliveredBefore = s.delivered
	if reader.Bare {
		for older := range s.readers {
			older.displaced = true
		}
		s.wakeReaders()
	}
	s.readers[c] = struct{}{}
	if s.stopFeed == nil && reader.Feed != nil {
		s.stopFeed = reader.Feed()
	}
	return c, nil
}

func (c *cursor) Ready() <-chan struct{} { return c.wake }

func (c *cursor) Unread() {
	c.buffer.mu.Lock()
	defer c.buffer.mu.Unlock()
	if c.stream.delivered == c.after {
		c.stream.delivered = c.deliveredBefore
	}
}

func (c *cursor) Close() {
	c.buffer.mu.Lock()
	defer c.buffer.mu.Unlock()
	delete(c.stream.readers, c)
	c.buffer.lingerIfUnread(c.stream)
}

func (c *cursor) Position() string {
	if c.lost {
		return LostPosition
	}
	return c.stream.eventID(c.after)
}

func (c *cursor) Next(context.Context) (batch []Entry, over bool) {
	c.buffer.mu.Lock()
	defer c.buffer.mu.Unlock()
	s := c.stream
	if c.displaced {
		return nil, true
	}
	if c.lost || c.after < s.dropped {
		c.after, c.lost = max(c.after, s.dropped), false
		if !c.bare {
			batch = append(batch, Entry{c.Position(), Gap()})
		}
	}
	for size := 0; c.after < s.last() && len(batch) < MaxBatchEvents && size < MaxBatchBytes; {
		event := s.events[c.after-s.dropped]
		c.after++
		size += len(event)
		batch = append(batch, Entry{c.Position(), event})
	}
	// The batch counts as delivered at once, or a client that gets it and reconnects could be quicker than we are.
	c.deliveredBefore = s.delivered
	s.delivered = max(s.delivered, c.after)
	return batch, s.finished && len(batch) == 0
}

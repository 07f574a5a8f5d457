package sse

const (
	// A batch fits the 64 events that r3labs buffers for a subscriber, with room for the hub's own.
	maxBatchEvents = 60
	maxBatchBytes  = 256 << 10
)

// entry is an event with the id that resumes after it.
type entry struct {
	id    string
	event []byte
}

// cursor is one reader's place in a stream.
type cursor struct {
	hub    *Hub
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

func (h *Hub) attach(reader *Reader) *cursor {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.stream(reader.Key)
	h.stopLingering(s)
	c := &cursor{hub: h, stream: s, wake: make(chan struct{}, 1), bare: reader.Bare}
	c.after, c.lost = s.resume(withoutPickedID(reader.LastEventID))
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
	return c
}

// close detaches the reader. written says whether its last batch left the bridge.
func (c *cursor) close(written bool) {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	if !written && c.stream.delivered == c.after {
		c.stream.delivered = c.deliveredBefore
	}
	delete(c.stream.readers, c)
	c.hub.lingerIfUnread(c.stream)
}

// position is the id that resumes where the cursor stands.
func (c *cursor) position() string { return c.stream.eventID(c.after) }

// next returns the events that follow, with a gap event in place of any that are gone. over says that no more will come.
func (c *cursor) next() (batch []entry, over bool) {
	c.hub.mu.Lock()
	defer c.hub.mu.Unlock()
	s := c.stream
	if c.displaced {
		return nil, true
	}
	if c.lost || c.after < s.dropped {
		c.after, c.lost = max(c.after, s.dropped), false
		if !c.bare {
			batch = append(batch, entry{c.position(), encode("gap", []byte(`{"reason":"events were dropped from the buffer before they were read"}`))})
		}
	}
	for size := 0; c.after < s.last() && len(batch) < maxBatchEvents && size < maxBatchBytes; {
		event := s.events[c.after-s.dropped]
		c.after++
		size += len(event)
		batch = append(batch, entry{c.position(), event})
	}
	// The batch counts as delivered at once, or a client that gets it and reconnects could be quicker than we are.
	c.deliveredBefore, s.delivered = s.delivered, max(s.delivered, c.after)
	return batch, s.finished && len(batch) == 0
}

// Package sse keeps each connection's events in a bounded buffer and serves them as server-sent events.
package sse

import (
	"container/list"
	"sync"
	"time"
)

// Limits bound what a Hub holds.
type Limits struct {
	// Events and Bytes bound one stream's buffer, and TotalBytes all of them.
	Events, Bytes, TotalBytes int
	// Unread bounds the streams that nobody is reading, each of which is kept for Linger.
	Unread int
	Linger time.Duration

	Keepalive time.Duration
	// WriteTimeout is how long a reader may take no data before it is dropped.
	WriteTimeout time.Duration
}

// DefaultLimits are the documented ones.
func DefaultLimits() Limits {
	return Limits{
		Events: 16384, Bytes: 4 << 20, TotalBytes: 256 << 20, Unread: 16384, Linger: 10 * time.Minute,
		Keepalive: 15 * time.Second, WriteTimeout: 30 * time.Second,
	}
}

// Key names a stream. The same id is a different stream for each owner.
type Key struct{ Owner, ID string }

// Hub holds the streams. It is safe for concurrent use, and Publish never waits for a reader.
type Hub struct {
	limits  Limits
	closing chan struct{}
	close   func()

	mu      sync.Mutex
	streams map[Key]*stream
	byOwner map[string]map[*stream]struct{}
	unread  list.List
	bytes   int
}

// NewHub makes an empty hub.
func NewHub(limits Limits) *Hub {
	h := &Hub{limits: limits, closing: make(chan struct{}), streams: map[Key]*stream{}, byOwner: map[string]map[*stream]struct{}{}}
	h.close = sync.OnceFunc(func() { close(h.closing) })
	return h
}

// Close ends each reader, once it has had what is buffered, with a disconnect event.
func (h *Hub) Close() { h.close() }

// Publish adds an event to a stream, which need not be open yet. data must be JSON.
func (h *Hub) Publish(owner, id, eventType string, data []byte) {
	event := encode(eventType, data)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.add(Key{owner, id}, event)
}

func (h *Hub) add(key Key, event []byte) *stream {
	s := h.stream(key)
	h.bytes += s.add(event)
	h.bytes -= s.trim(h.limits.Events, h.limits.Bytes, 1)
	if h.bytes > h.limits.TotalBytes {
		h.shed()
	}
	h.lingerIfUnread(s)
	return s
}

// shed frees a quarter of the total. What has been read goes first, and then the oldest events of the largest buffers.
func (h *Hub) shed() {
	goal := h.limits.TotalBytes * 3 / 4
	for _, s := range h.streams {
		h.bytes -= s.trim(int(s.last()-min(s.delivered, s.last())), s.bytes, 0)
	}
	for share := goal; h.bytes > goal; share /= 2 {
		for _, s := range h.streams {
			if h.bytes > goal {
				h.bytes -= s.trim(h.limits.Events, share, 0)
			}
		}
	}
}

// Open returns the streams that have a reader, once for each reader.
func (h *Hub) Open() []Key {
	h.mu.Lock()
	defer h.mu.Unlock()
	var keys []Key
	for key, s := range h.streams {
		for range s.readers {
			keys = append(keys, key)
		}
	}
	return keys
}

func (h *Hub) stream(key Key) *stream {
	s := h.streams[key]
	if s == nil {
		s = newStream(key)
		h.streams[key] = s
		if h.byOwner[key.Owner] == nil {
			h.byOwner[key.Owner] = map[*stream]struct{}{}
		}
		h.byOwner[key.Owner][s] = struct{}{}
	}
	return s
}

// lingerIfUnread keeps a stream with no reader for a while longer.
func (h *Hub) lingerIfUnread(s *stream) {
	if len(s.readers) > 0 || s.held || h.streams[s.key] != s {
		return
	}
	if s.place != nil {
		h.unread.MoveToBack(s.place)
		if s.stopFeed == nil { // a feed would keep an abandoned stream for ever
			s.expiry.Reset(h.limits.Linger)
		}
		return
	}
	place := h.unread.PushBack(s)
	s.place = place
	s.expiry = time.AfterFunc(h.limits.Linger, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if s.place == place {
			h.remove(s)
		}
	})
	if h.unread.Len() > h.limits.Unread {
		oldest, _ := h.unread.Front().Value.(*stream)
		h.remove(oldest)
	}
}

func (h *Hub) stopLingering(s *stream) {
	if s.place != nil {
		h.unread.Remove(s.place)
		s.expiry.Stop()
		s.place = nil
	}
}

func (h *Hub) remove(s *stream) {
	h.stopLingering(s)
	delete(h.streams, s.key)
	if delete(h.byOwner[s.key.Owner], s); len(h.byOwner[s.key.Owner]) == 0 {
		delete(h.byOwner, s.key.Owner)
	}
	h.bytes -= s.bytes
	if s.stopFeed != nil {
		go s.stopFeed()
	}
}

// Package sse keeps each connection's events in a bounded store and serves them as server-sent events.
package sse

import (
	"context"
	"sync"
	"time"
)

// Limits bound what is held for streams.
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

// Within lowers the total of bytes, and the time for which an unread stream is kept.
func (l Limits) Within(totalBytes int, linger time.Duration) Limits {
	// In a cluster, a quiet stream that is being read is renewed only at each keepalive.
	l.TotalBytes, l.Linger = min(l.TotalBytes, totalBytes), max(min(l.Linger, linger), 2*l.Keepalive)
	return l
}

// Hub serves a Store's streams to this bridge's readers. It is safe for concurrent use.
type Hub struct {
	store  Store
	limits Limits
	open   context.Context
	close  context.CancelFunc
	// readers is the set of each *Reader that is being served.
	readers sync.Map
}

// NewHub serves a store.
func NewHub(store Store, limits Limits) *Hub {
	open, cancel := context.WithCancel(context.Background())
	return &Hub{store: store, limits: limits, open: open, close: cancel}
}

// Close ends each reader, once it has had what is buffered, with a disconnect event.
func (h *Hub) Close() { h.close() }

// Publish adds an event to a stream. data must be JSON.
func (h *Hub) Publish(owner, id, eventType string, data []byte) {
	h.store.Add(Key{owner, id}, encode(eventType, data))
}

// PublishLabeled is Publish for an event that only the readers get who accept its label. That must need no escapes in JSON.
func (h *Hub) PublishLabeled(key Key, label, eventType string, data []byte) {
	h.store.Add(key, withLabel(encode(eventType, data), label))
}

// Notify is Publish for a caller that must not block.
func (h *Hub) Notify(owner, id, eventType string, data []byte) {
	h.store.AddLater(Key{owner, id}, encode(eventType, data))
}

// Open returns the streams that are being read here, once for each reader.
func (h *Hub) Open() []Key {
	var keys []Key
	for reader := range h.readers.Range {
		keys = append(keys, reader.(*Reader).Key)
	}
	return keys
}

// Closed is closed by Close.
func (h *Hub) Closed() <-chan struct{} { return h.open.Done() }

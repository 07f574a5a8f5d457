package sse

import (
	"maps"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/share"
)

// Buffer is the Store of a bridge that runs alone.
type Buffer struct {
	limits Limits

	mu      sync.Mutex
	streams map[Key]*stream
	byOwner map[string]map[*stream]struct{}
	unread  share.Queue[*stream]
	bytes   int
}

// NewBuffer makes an empty buffer.
func NewBuffer(limits Limits) *Buffer {
	return &Buffer{limits: limits, streams: map[Key]*stream{}, byOwner: map[string]map[*stream]struct{}{}}
}

// Add implements Store.
func (b *Buffer) Add(key Key, event []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(key, event)
}

// AddLater implements Store. Adding never waits here.
func (b *Buffer) AddLater(key Key, event []byte) { b.Add(key, event) }

func (b *Buffer) add(key Key, event []byte) *stream {
	s := b.stream(key)
	b.bytes += s.add(event)
	b.bytes -= s.trim(b.limits.Events, b.limits.Bytes, 1)
	if b.bytes > b.limits.TotalBytes {
		b.shed()
	}
	b.lingerIfUnread(s)
	return s
}

// shed frees a quarter of the total. What has been read goes first, and then the oldest events of the owner who has most.
func (b *Buffer) shed() {
	goal := b.limits.TotalBytes * 3 / 4
	for _, s := range b.streams {
		b.bytes -= s.trim(int(s.last()-min(s.delivered, s.last())), s.bytes, 0)
	}
	var holders share.Queue[*stream]
	nodes := map[*stream]*share.Node[*stream]{}
	largestFirst := slices.SortedFunc(maps.Values(b.streams), func(x, y *stream) int { return y.bytes - x.bytes })
	for _, s := range largestFirst {
		if s.bytes > 0 {
			nodes[s] = holders.Push(s.key.Owner, s, s.bytes)
		}
	}
	for b.bytes > goal {
		s := holders.Next()
		holders.Remove(nodes[s])
		b.bytes -= s.trim(b.limits.Events, s.bytes/2, 0)
		if s.bytes > 0 {
			nodes[s] = holders.Push(s.key.Owner, s, s.bytes)
		}
	}
}

func (b *Buffer) stream(key Key) *stream {
	s := b.streams[key]
	if s == nil {
		s = newStream(key)
		b.streams[key] = s
		if b.byOwner[key.Owner] == nil {
			b.byOwner[key.Owner] = map[*stream]struct{}{}
		}
		b.byOwner[key.Owner][s] = struct{}{}
	}
	return s
}

// lingerIfUnread keeps a stream with no reader for a while longer.
func (b *Buffer) lingerIfUnread(s *stream) {
	if len(s.readers) > 0 || s.held || b.streams[s.key] != s {
		return
	}
	if s.node != nil {
		s.node.Renew()
		if s.stopFeed == nil { // a feed would keep an abandoned stream for ever
			s.expiry.Reset(b.limits.Linger)
		}
		return
	}
	node := b.unread.Push(s.key.Owner, s, 1)
	s.node = node
	s.expiry = time.AfterFunc(b.limits.Linger, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if s.node == node {
			b.remove(s)
		}
	})
	if b.unread.Weight() > b.limits.Unread {
		b.remove(b.unread.Next())
	}
}

func (b *Buffer) stopLingering(s *stream) {
	if s.node != nil {
		b.unread.Remove(s.node)
		s.expiry.Stop()
		s.node = nil
	}
}

func (b *Buffer) remove(s *stream) {
	b.stopLingering(s)
	delete(b.streams, s.key)
	delete(b.byOwner[s.key.Owner], s)
	if len(b.byOwner[s.key.Owner]) == 0 {
		delete(b.byOwner, s.key.Owner)
	}
	b.bytes -= s.bytes
	if s.stopFeed != nil {
		go s.stopFeed()
	}
}

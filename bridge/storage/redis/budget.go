package redis

import (
	"sync"

	"mcpbridge/bridge/share"
	"mcpbridge/sse"
)

// streamBudget bounds what one node's writes keep in Redis, as a Buffer bounds its memory.
type streamBudget struct {
	limits sse.Limits

	mu    sync.Mutex
	nodes map[sse.Key]*share.Node[sse.Key]
	queue share.Queue[sse.Key]
}

// note takes a stream's size after a write, and returns the streams to empty: of the owner who has most, those written to longest ago.
func (b *streamBudget) note(key sse.Key, bytes int) (surplus []sse.Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue.Remove(b.nodes[key])
	// A least weight bounds the number of streams too.
	b.nodes[key] = b.queue.Push(key.Owner, key, max(bytes, b.limits.TotalBytes/(2*b.limits.Unread)))
	for len(b.nodes) > 1 && b.queue.Weight() > b.limits.TotalBytes {
		oldest := b.queue.Next()
		b.queue.Remove(b.nodes[oldest])
		delete(b.nodes, oldest)
		surplus = append(surplus, oldest)
	}
	return surplus
}

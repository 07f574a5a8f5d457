package auth

import (
	"crypto/sha256"
	"sync"
)

// cacheBytes bounds the length, in all, of the tokens that a Cache remembers.
const cacheBytes = 8 << 20

// Cache remembers what verified tokens stand for, and not the tokens themselves. The zero value is empty, and is safe for concurrent use.
type Cache[T any] struct {
	mu      sync.RWMutex
	entries map[[sha256.Size]byte]cached[T]
	size    int
}

type cached[T any] struct {
	value *T
	size  int
}

// Get returns nil for a token that is not remembered.
func (c *Cache[T]) Get(token string) *T {
	digest := sha256.Sum256([]byte(token))
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries[digest].value
}

// Put makes room by evicting at random.
func (c *Cache[T]) Put(token string, value *T) {
	digest := sha256.Sum256([]byte(token))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[[sha256.Size]byte]cached[T]{}
	}
	// A principal takes more than a short token does.
	size := max(len(token), 1<<10)
	c.size += size - c.entries[digest].size
	c.entries[digest] = cached[T]{value, size}
	for other, entry := range c.entries {
		if c.size <= cacheBytes {
			break
		}
		c.size -= entry.size
		delete(c.entries, other)
	}
}

package catalog

import "sync"

// maxMemos bounds what is kept for one catalogue: a view for each kind of caller, and its documents.
const maxMemos = 16384

type memo struct {
	mu      sync.RWMutex
	entries map[any]func() any
}

// Derive returns what build makes of the catalogue, building it once for each key.
func Derive[T any](c *Catalog, key any, build func() T) T {
	once := c.memo.load(key)
	if once == nil {
		once = c.memo.loadOrStore(key, func() any { return build() })
	}
	return once().(T)
}

func (m *memo) load(key any) func() any {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.entries[key]
}

func (m *memo) loadOrStore(key any, build func() any) func() any {
	m.mu.Lock()
	defer m.mu.Unlock()
	if once := m.entries[key]; once != nil {
		return once
	}
	if m.entries == nil {
		m.entries = map[any]func() any{}
	}
	for other := range m.entries { // a random one is evicted
		if len(m.entries) < maxMemos {
			break
		}
		delete(m.entries, other)
	}
	m.entries[key] = sync.OnceValue(build)
	return m.entries[key]
}

package catalog

import "sync"

// maxMemos bounds what is kept for one catalogue: a view for each kind of caller, and its documents.
const maxMemos = 1024

type memo struct {
	mu      sync.RWMutex
	entries map[any]*memoEntry
}

type memoEntry struct {
	once  sync.Once
	value any
}

// Derive returns what build makes of the catalogue, building it once for each key.
func Derive[T any](c *Catalog, key any, build func() T) T {
	m := &c.memo
	m.mu.RLock()
	entry := m.entries[key]
	m.mu.RUnlock()
	if entry == nil {
		entry = m.add(key)
	}
	entry.once.Do(func() { entry.value = build() })
	value, _ := entry.value.(T)
	return value
}

func (m *memo) add(key any) *memoEntry {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= maxMemos {
		m.entries = map[any]*memoEntry{}
	}
	if m.entries[key] == nil {
		m.entries[key] = &memoEntry{}
	}
	return m.entries[key]
}

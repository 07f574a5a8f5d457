package storage

import (
	"bytes"
	"context"
	"sync"
	"time"

	"mcpbridge/bridge/share"
)

// InMemory is the Tables that end with the process.
func InMemory(_ string, limit int) Table {
	return memory{values: &values{limit: limit, entries: map[string]*entry{}}}
}

type memory struct {
	*values
	owner string
}

type values struct {
	limit int

	mu      sync.Mutex
	entries map[string]*entry
	queue   share.Queue[*entry]
}

func (m memory) Of(owner string) Table { return memory{m.values, owner} }

type entry struct {
	key    string
	owner  string
	value  []byte
	node   *share.Node[*entry]
	expiry *time.Timer
}

func (m memory) Add(_ context.Context, key string, value []byte, ttl time.Duration) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if existing := m.entries[key]; existing != nil {
		return existing.value, nil
	}
	m.insert(key, value, ttl)
	return nil, nil
}

func (m memory) Set(_ context.Context, keys []string, value []byte, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		m.remove(m.entries[key])
		m.insert(key, value, ttl)
	}
	return nil
}

func (m memory) Swap(_ context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := m.entries[key]
	if found == nil || !bytes.Equal(found.value, old) {
		return false, nil
	}
	m.remove(found)
	if value != nil {
		memory{m.values, found.owner}.insert(key, value, ttl)
	}
	return true, nil
}

func (m memory) insert(key string, value []byte, ttl time.Duration) {
	if len(m.entries) >= m.limit {
		m.remove(m.queue.Next())
	}
	added := &entry{key: key, owner: m.owner, value: value}
	added.node = m.queue.Push(m.owner, added, 1)
	m.entries[key] = added
	added.expiry = time.AfterFunc(ttl, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.remove(added)
	})
}

func (m memory) remove(gone *entry) {
	if gone != nil && m.entries[gone.key] == gone {
		delete(m.entries, gone.key)
		m.queue.Remove(gone.node)
		gone.expiry.Stop()
	}
}

func (m memory) Get(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if found := m.entries[key]; found != nil {
		return found.value, nil
	}
	return nil, nil
}

func (m memory) Take(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found := m.entries[key]
	if found == nil {
		return nil, nil
	}
	m.remove(found)
	return found.value, nil
}

func (m memory) Renew(_ context.Context, key string, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if found := m.entries[key]; found != nil {
		found.expiry.Reset(ttl)
		found.node.Renew()
	}
	return nil
}

func (m memory) Clear(context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, found := range m.entries {
		if found.owner == m.owner {
			m.remove(found)
		}
	}
	return nil
}

package cluster

import (
	"container/list"
	"sync"
	"time"
)

// cache holds the users that a node has seen, and evicts the least recently used. It is safe for concurrent use.
type cache struct {
	limit int

	mu     sync.Mutex
	byName map[string]*slot
	// unused has each *slot that no request holds, oldest first.
	unused list.List
}

type slot struct {
	*entry
	holders int
	expires time.Time
	element *list.Element
}

func newCache(limit int) *cache { return &cache{limit: limit, byName: map[string]*slot{}} }

// acquire returns a user's entry, which is not evicted before release.
func (c *cache) acquire(name string) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.byName[name]
	if s == nil {
		s = &slot{entry: newEntry(name)}
		c.byName[name] = s
	} else if s.holders == 0 {
		c.unused.Remove(s.element)
	}
	s.holders++
	return s.entry
}

func (c *cache) release(user *entry, ttl time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, now := c.byName[user.name], time.Now()
	s.holders--
	if s.holders == 0 {
		s.expires = now.Add(ttl)
		s.element = c.unused.PushBack(s)
	}
	for c.unused.Len() > 0 {
		oldest := c.unused.Front().Value.(*slot)
		if len(c.byName) <= c.limit && now.Before(oldest.expires) {
			return
		}
		c.unused.Remove(oldest.element)
		delete(c.byName, oldest.name)
	}
}

// find returns a user's entry, or nil.
func (c *cache) find(name string) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.byName[name]; s != nil {
		return s.entry
	}
	return nil
}

func (c *cache) all() []*entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries := make([]*entry, 0, len(c.byName))
	for _, s := range c.byName {
		entries = append(entries, s.entry)
	}
	return entries
}

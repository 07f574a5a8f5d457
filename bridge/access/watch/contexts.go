package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// unusedTTL is longer than any token lasts.
const unusedTTL = 26 * time.Hour

// Contexts holds, for each key and credential, a context that ends when either is revoked.
// The zero value is empty, and it is safe for concurrent use.
type Contexts struct {
	mu    sync.Mutex
	byKey map[string]map[context.Context]*held
}

type held struct {
	ctx    context.Context
	cancel context.CancelFunc
	expiry *time.Timer
}

// Of takes a credential's context, which is nil if that cannot be revoked.
func (c *Contexts) Of(credential context.Context, key string) context.Context {
	credential = cmp.Or(credential, context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byKey[key][credential]; known != nil {
		known.expiry.Reset(unusedTTL)
		return known.ctx
	}
	added := &held{}
	added.ctx, added.cancel = context.WithCancel(credential)
	added.expiry = time.AfterFunc(unusedTTL, func() { c.expire(key, credential, added) })
	if c.byKey == nil {
		c.byKey = map[string]map[context.Context]*held{}
	}
	if c.byKey[key] == nil {
		c.byKey[key] = map[context.Context]*held{}
	}
	c.byKey[key][credential] = added
	return added.ctx
}

func (c *Contexts) expire(key string, credential context.Context, unused *held) {
	c.mu.Lock()
	defer c.mu.Unlock()
	unused.cancel()
	if c.byKey[key][credential] == unused {
		delete(c.byKey[key], credential)
	}
	if len(c.byKey[key]) == 0 {
		delete(c.byKey, key)
	}
}

// Cancel ends the contexts of a key. A later Of gives a new one.
func (c *Contexts) Cancel(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, known := range c.byKey[key] {
		known.cancel()
		known.expiry.Stop()
	}
	delete(c.byKey, key)
}

// Keys are those that have a context.
func (c *Contexts) Keys() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.byKey))
}

package lists

import (
	"context"
	"sync"
	"sync/atomic"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/rawjson"
)

// Cache keeps the lists of the servers that start on demand, from one run of the bridge to the next.
type Cache interface {
	// Get returns nil for an unknown key.
	Get(key string) []byte
	Put(key string, value []byte) error
}

// Common is what a server offers the callers who own no process. It is safe for concurrent use.
type Common struct {
	listing atomic.Pointer[catalog.Listing]
	// firstStart is ended by settle.
	firstStart context.Context
	settle     context.CancelFunc
	// cache is nil for a server whose lists are not remembered.
	cache        Cache
	key          string
	isRemembered atomic.Bool

	mu    sync.Mutex
	saved *catalog.Listing
}

// NewCommon starts with the remembered lists, if there are any, and is then settled. cache may be nil.
func NewCommon(server *config.Server, cache Cache) *Common {
	c := &Common{}
	c.firstStart, c.settle = context.WithCancel(context.Background())
	if !server.Startable() || server.TakesCredentials() {
		c.Settle()
		return c
	}
	if cache == nil || server.Start != config.StartOnDemand {
		return c
	}
	// All that the process is told may change what it lists.
	told := []any{server.Protocol, server.Roots, server.Scope, server.ManyUsers, server.Sandbox, server.Confined, server.InheritedOptions()}
	c.cache, c.key = cache, storage.Key(launch.CommonPlan(server).ID, string(rawjson.Marshal(told)))
	c.saved = catalog.DecodeListing(cache.Get(c.key))
	if c.saved != nil {
		c.Set(c.saved)
		c.isRemembered.Store(true)
		c.Settle()
	}
	return c
}

// Listing is nil while the server has not listed.
func (c *Common) Listing() *catalog.Listing { return c.listing.Load() }

// Set replaces the listing, which may be nil, and returns the previous one.
func (c *Common) Set(listing *catalog.Listing) *catalog.Listing { return c.listing.Swap(listing) }

// IsRemembered reports whether the lists are those of an earlier run, and may be out of date.
func (c *Common) IsRemembered() bool { return c.isRemembered.Load() }

// Confirm says that callers now see the lists of a live process, and remembers those for the next run.
func (c *Common) Confirm(live *catalog.Listing) error {
	c.isRemembered.Store(false)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cache == nil || c.saved == live {
		return nil
	}
	c.saved = live
	return c.cache.Put(c.key, live.Encode())
}

// Settle says that the first start has succeeded or failed.
func (c *Common) Settle() { c.settle() }

// Settled is closed by Settle.
func (c *Common) Settled() <-chan struct{} { return c.firstStart.Done() }

// IsSettled reports whether Settled is closed.
func (c *Common) IsSettled() bool { return c.firstStart.Err() != nil }

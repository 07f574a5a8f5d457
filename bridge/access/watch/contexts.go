package watch

import (
	"cmp"
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"
	"weak"
)

const (
	// contextShards keeps the requests of different users from waiting for one lock.
	contextShards = 64
	// A shard is swept this often, and whenever its keys have doubled and are more than sweepAbove.
	sweepEvery = 5 * time.Minute
	sweepAbove = 16
)

var shardSeed = maphash.MakeSeed()

// Contexts holds, for each key and credential, a context that ends when either is revoked.
// It keeps one for as long as anything refers to it, as a derived context and a context.AfterFunc do.
// Its Done channel does not, so whoever waits on that must keep the context too.
// The zero value is empty, and it is safe for concurrent use.
type Contexts struct{ shards [contextShards]contextShard }

type contextShard struct {
	mu    sync.Mutex
	byKey map[string][]held
	// kept is how many keys the last sweep left. sweeper is nil while there are none.
	kept    int
	sweeper *time.Timer
}

// handle is the context that callers get. Only they refer to it strongly, so the collector knows when all are done.
type handle struct{ context.Context }

type held struct {
	credential context.Context
	handle     weak.Pointer[handle]
	cancel     context.CancelFunc
}

func (c *Contexts) shardOf(key string) *contextShard {
	return &c.shards[maphash.String(shardSeed, key)%contextShards]
}

// Of takes a credential's context, which is nil if that cannot be revoked.
func (c *Contexts) Of(credential context.Context, key string) context.Context {
	return c.shardOf(key).of(cmp.Or(credential, context.Background()), key)
}

// Cancel ends the contexts of a key. A later Of gives a new one.
func (c *Contexts) Cancel(key string) { c.shardOf(key).cancel(key) }

// Keys are those that have a context.
func (c *Contexts) Keys() (keys []string) {
	for i := range c.shards {
		keys = c.shards[i].appendKeys(keys)
	}
	return keys
}

func (s *contextShard) of(credential context.Context, key string) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.byKey[key] {
		if inUse := known.handle.Value(); inUse != nil && known.credential == credential {
			return inUse
		}
	}
	if s.byKey == nil || len(s.byKey) > max(sweepAbove, 2*s.kept) {
		s.sweep()
	}
	ctx, cancel := context.WithCancel(credential)
	added := &handle{ctx}
	s.byKey[key] = append(releaseUnused(s.byKey[key]), held{credential: credential, handle: weak.Make(added), cancel: cancel})
	if s.sweeper == nil {
		s.sweeper = time.AfterFunc(sweepEvery, s.sweepOnTime)
	}
	return added
}

func (s *contextShard) sweepOnTime() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep()
	if s.kept == 0 {
		s.sweeper = nil
		return
	}
	s.sweeper.Reset(sweepEvery)
}

// sweep makes a new map, since one never shrinks. It needs s.mu held.
func (s *contextShard) sweep() {
	kept := map[string][]held{}
	for key, all := range s.byKey {
		inUse := releaseUnused(all)
		if len(inUse) > 0 {
			kept[key] = inUse
		}
	}
	s.byKey, s.kept = kept, len(kept)
}

// releaseUnused cancels the contexts that nothing refers to, which frees them from their credentials, and returns the rest.
func releaseUnused(all []held) []held {
	inUse := all[:0]
	for _, known := range all {
		if known.handle.Value() == nil {
			known.cancel()
		} else {
			inUse = append(inUse, known)
		}
	}
	clear(all[len(inUse):])
	return inUse
}

func (s *contextShard) cancel(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.byKey[key] {
		known.cancel()
	}
	delete(s.byKey, key)
}

func (s *contextShard) appendKeys(keys []string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(keys, maps.Keys(s.byKey))
}

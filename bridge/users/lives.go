package users

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// lives holds, for each user and credential, a context that ends when either is revoked. It is safe for concurrent use.
type lives struct {
	mu      sync.Mutex
	byOwner map[string]map[context.Context]*life
}

type life struct {
	ctx    context.Context
	cancel context.CancelFunc
	expiry *time.Timer
}

func (l *lives) of(credential context.Context, owner string) context.Context {
	credential = cmp.Or(credential, context.Background())
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.byOwner[owner][credential]; known != nil {
		known.expiry.Reset(deletionTTL)
		return known.ctx
	}
	added := &life{}
	added.ctx, added.cancel = context.WithCancel(credential)
	added.expiry = time.AfterFunc(deletionTTL, func() { l.expire(owner, credential, added) })
	if l.byOwner == nil {
		l.byOwner = map[string]map[context.Context]*life{}
	}
	if l.byOwner[owner] == nil {
		l.byOwner[owner] = map[context.Context]*life{}
	}
	l.byOwner[owner][credential] = added
	return added.ctx
}

func (l *lives) expire(owner string, credential context.Context, unused *life) {
	l.mu.Lock()
	defer l.mu.Unlock()
	unused.cancel()
	if l.byOwner[owner][credential] == unused {
		delete(l.byOwner[owner], credential)
	}
	if len(l.byOwner[owner]) == 0 {
		delete(l.byOwner, owner)
	}
}

func (l *lives) end(owner string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, known := range l.byOwner[owner] {
		known.cancel()
		known.expiry.Stop()
	}
	delete(l.byOwner, owner)
}

package jwtauth

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

const (
	// minFetchGap is the least time between fetches, however many tokens name unknown keys, and maxFetchGap the most.
	minFetchGap, maxFetchGap = time.Second, 5 * time.Minute
	// keyTTL is how long keys are trusted while the issuer cannot be reached.
	keyTTL = time.Hour
)

// issuerKeys follows the keys that an issuer publishes. One goroutine does all the fetching.
type issuerKeys struct {
	current atomic.Pointer[attempt]
	wanted  chan struct{}
	open    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// attempt is what is known after one fetch. It never changes.
type attempt struct {
	// keys come from the last fetch that succeeded.
	keys         *keySet
	trustedUntil time.Time
	began        time.Time
	failed       bool
	replaced     chan struct{}
}

func (a *attempt) usable() *keySet {
	if time.Now().After(a.trustedUntil) {
		return nil
	}
	return a.keys
}

func followIssuer(source *fetcher, log *slog.Logger) *issuerKeys {
	k := &issuerKeys{wanted: make(chan struct{}, 1)}
	k.open, k.stop = context.WithCancel(context.Background())
	k.current.Store(&attempt{replaced: make(chan struct{})})
	k.running.Go(func() { k.follow(source, log) })
	return k
}

func (k *issuerKeys) close() {
	k.stop()
	k.running.Wait()
}

func (k *issuerKeys) follow(source *fetcher, log *slog.Logger) {
	defer source.client.CloseIdleConnections()
	for pause := minFetchGap; k.open.Err() == nil; {
		before := k.current.Load()
		next := &attempt{keys: before.keys, trustedUntil: before.trustedUntil, began: time.Now(), replaced: make(chan struct{})}
		keys, err := source.fetch(k.open)
		next.failed = err != nil
		if next.failed {
			if !before.failed {
				pause = minFetchGap
			}
			if !before.failed && k.open.Err() == nil {
				log.Warn("the signing keys of auth.jwt.issuer cannot be fetched; trying again", "error", err)
			}
			pause = min(2*pause, maxFetchGap)
		} else {
			if before.keys == nil || !slices.Equal(keys.published, before.keys.published) {
				keys.succeed(before.keys)
				next.keys = keys
			}
			if before.failed || next.keys != before.keys {
				log.Info("fetched the signing keys of auth.jwt.issuer", "usable", len(keys.byID))
			}
			next.trustedUntil = time.Now().Add(keyTTL)
			pause = maxFetchGap
		}
		k.current.Store(next)
		close(before.replaced)
		_ = wait.Sleep(k.open, minFetchGap)
		select {
		case <-time.After(pause - minFetchGap):
		case <-k.wanted:
		case <-k.open.Done():
		}
	}
}

// keySetWith returns a key set that has this id.
// An unknown id waits for the next fetch, so a key that was just added is never refused.
func (k *issuerKeys) keySetWith(ctx context.Context, kid string) (*keySet, error) {
	for asked := time.Now(); ; {
		known := k.current.Load()
		if keys := known.usable(); keys != nil && keys.byID[kid] != nil {
			return keys, nil
		}
		if !known.failed && known.began.After(asked) {
			return nil, refuse("its kid is not among the issuer's signing keys")
		}
		wait.Wake(k.wanted)
		if !known.failed {
			select {
			case <-known.replaced:
				continue
			case <-ctx.Done():
			case <-k.open.Done():
			}
		}
		return nil, fault.New(fault.ServerUnavailable,
			"the token cannot be checked, as its issuer's signing keys cannot be fetched: try again. The bridge's log has the cause")
	}
}

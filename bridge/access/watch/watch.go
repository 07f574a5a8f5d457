// Package watch keeps a copy of revocations current, so that checking a credential causes no query.
package watch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/wait"
)

const (
	pollEvery = 100 * time.Millisecond
	// Lag is the age past which no copy is relied on. That long after a write, every process obeys it.
	Lag         = 300 * time.Millisecond
	readTimeout = 5 * time.Second
)

// Watcher calls a function that brings a copy up to date, one call at a time. It is safe for concurrent use.
type Watcher struct {
	// what names the store in the log.
	what string
	log  *slog.Logger
	read func(context.Context) error

	cancel  context.CancelFunc
	polling sync.WaitGroup

	mu     sync.Mutex
	latest atomic.Pointer[outcome]
}

type outcome struct {
	began time.Time
	err   error
}

// Start polls until Close.
func Start(what string, log *slog.Logger, read func(context.Context) error) *Watcher {
	w := &Watcher{what: what, log: log, read: read}
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	w.latest.Store(&outcome{})
	w.polling.Go(func() {
		for ticks := time.Tick(pollEvery); wait.For(ctx, ticks) == nil; {
			_ = w.readUnlessNewer(ctx, 0) // Check reports it
		}
	})
	return w
}

// Close stops polling.
func (w *Watcher) Close() {
	w.cancel()
	w.polling.Wait()
}

// Check returns nil if the copy may be relied on. It reads first if the copy is older than Lag.
func (w *Watcher) Check() error {
	if latest := w.latest.Load(); time.Since(latest.began) < Lag {
		return latest.err
	}
	return w.readUnlessNewer(context.Background(), Lag)
}

// Refresh reads now, so that a write of this process takes effect at once.
func (w *Watcher) Refresh() error { return w.readUnlessNewer(context.Background(), 0) }

func (w *Watcher) readUnlessNewer(ctx context.Context, maxAge time.Duration) error {
	asked := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.latest.Load()
	if maxAge > 0 && asked.Sub(before.began) < maxAge {
		return before.err
	}
	timed, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	next := &outcome{began: time.Now()}
	next.err = w.read(timed)
	w.latest.Store(next)
	switch {
	case next.err != nil && before.err == nil && ctx.Err() == nil:
		w.log.Error(w.what+" cannot be read: the credentials that depend on it are refused until it can", "error", next.err)
	case next.err == nil && before.err != nil:
		w.log.Info(w.what + " can be read again")
	}
	return next.err
}

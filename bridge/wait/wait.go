// Package wait holds the waits on a channel that a context may cut short.
package wait

import (
	"context"
	"time"
)

// For returns when the channel gives a value or is closed, or with ctx's cause when that ends first.
func For[T any](ctx context.Context, signal <-chan T) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Sleep is For with a length of time.
func Sleep(ctx context.Context, length time.Duration) error { return For(ctx, After(length)) }

// After is time.After, with no timer for a length that is already over.
// Under synctest, two such timers at once can abort the race detector: see go.dev/issue/78156.
func After(length time.Duration) <-chan time.Time {
	if length > 0 {
		return time.After(length)
	}
	due := make(chan time.Time, 1)
	due <- time.Now()
	return due
}

// Wake signals on a channel with room for one, unless a signal is there already.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Until returns once done holds, which it checks at each of the signal's broadcasts, or with ctx's cause.
func Until(ctx context.Context, signal *Signal, done func() bool) error {
	for {
		changed := signal.Changed()
		if done() {
			return nil
		}
		if err := For(ctx, changed); err != nil {
			return err
		}
	}
}

// IsClosed reports whether a channel that only signals by closing has done so.
func IsClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

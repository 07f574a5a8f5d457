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
func Sleep(ctx context.Context, length time.Duration) error { return For(ctx, time.After(length)) }

// Wake signals on a channel with room for one, unless a signal is there already.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

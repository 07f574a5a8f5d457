package prestart

import (
	"context"
	"time"
)

const (
	// unusedTTL is how long an early process waits after the latest sign of its user.
	unusedTTL = time.Minute
	// admitWithin keeps a start that has found no room from running later, when the cores may be busy.
	admitWithin = 250 * time.Millisecond
)

// reserved is a spare that only one user may have.
type reserved struct {
	*spare
	starter *Early
	expiry  *time.Timer
}

func (r *reserved) ttl() time.Duration { return min(unusedTTL, r.plan.Server.IdleTimeout) }

// runAfter waits for the process that it replaces, so that its own end stands for both.
func (r *reserved) runAfter(ctx context.Context, previous *reserved) {
	if previous != nil {
		<-previous.done
	}
	impatience := time.AfterFunc(admitWithin, func() {
		if !r.admitted.Load() {
			r.Evict("")
		}
	})
	defer impatience.Stop()
	r.run(ctx, r.starter.next)
}

// end discards the process, and has it removed.
func (r *reserved) end() {
	r.discard()
	r.expiry.Reset(0)
}

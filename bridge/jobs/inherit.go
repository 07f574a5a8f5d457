package jobs

import (
	"context"
	"slices"
	"time"
)

// maxDeletedAtOnce keeps a folder with very many old results from holding up the storage's other upkeep.
const maxDeletedAtOnce = 2000

// Stored describes the result of a bridge that has stopped.
type Stored struct {
	ID, Owner, Group string
	Size             int
	Expires          time.Time
}

// Inherit counts a result against this bridge's budget, so that a restart brings no new one. Give the oldest first.
func (r *Runner) Inherit(stored Stored) { r.wanted.inherit(&stored) }

// DeleteEvicted removes some of the inherited results that no longer fit from the archive. Call it regularly.
func (r *Runner) DeleteEvicted(ctx context.Context) {
	evicted := r.wanted.takeEvicted()
	for i, stored := range evicted {
		if r.options.Archive.Delete(ctx, stored.Owner, stored.ID) != nil {
			r.wanted.returnEvicted(evicted[i:])
			return
		}
	}
}

func (r *results) inherit(stored *Stored) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(&keptResult{results: r, stored: stored}, stored.Group, stored.Owner, stored.Size, time.Until(stored.Expires))
}

func (r *results) takeEvicted() []*Stored {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := min(len(r.evicted), maxDeletedAtOnce)
	taken := slices.Clone(r.evicted[:count])
	r.evicted = slices.Delete(r.evicted, 0, count)
	return taken
}

func (r *results) returnEvicted(undeleted []*Stored) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.evicted = append(r.evicted, undeleted...)
}

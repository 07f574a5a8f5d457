package jobs

import (
	"sync"
	"time"

	"mcpbridge/bridge/share"
)

// results keeps finished jobs in the index for a while. When it is full, it evicts one of the owner who has most.
type results struct {
	index              *index
	archiver           *archiver
	ttl                time.Duration
	maxCount, maxBytes int

	mu    sync.Mutex
	queue share.Queue[*keptResult]
	// evicted are the inherited results that the archive has yet to delete.
	evicted []*Stored
}

// keptResult is a job's place in the results.
type keptResult struct {
	results *results
	// job is nil for an inherited result, which is only in the archive.
	job    *Job
	stored *Stored
	slot   *share.Node[*keptResult]
	expiry *time.Timer
}

func (r *results) keep(job *Job, ending *Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	size := len(ending.Result) + len(ending.Problem) + len(ending.Progress) + len(ending.Media) + len(ending.Files) + len(ending.Arguments)
	kept := &keptResult{results: r, job: job}
	r.add(kept, ending.Group, ending.Owner, size, r.ttl)
	job.kept.Store(kept)
}

// add needs r.mu held.
func (r *results) add(kept *keptResult, group, owner string, size int, ttl time.Duration) {
	// With a least weight, whoever has very many small results counts as having much.
	weight := max(size, r.maxBytes/r.maxCount, 1)
	kept.slot = r.queue.PushInGroup(group, owner, kept, weight)
	kept.expiry = time.AfterFunc(ttl, kept.forget)
	for r.queue.Len() > r.maxCount || r.queue.Weight() > max(r.maxBytes, weight) {
		r.drop(r.queue.Next())
	}
}

// drop needs r.mu held.
func (r *results) drop(kept *keptResult) {
	if !kept.slot.IsQueued() {
		return
	}
	r.queue.Remove(kept.slot)
	kept.expiry.Stop()
	if kept.job == nil {
		r.evicted = append(r.evicted, kept.stored)
		return
	}
	r.index.remove(kept.job)
	go r.archiver.update(kept.job) // which deletes its record
}

// markRead makes the job go before those whose outcome nobody has had. It does nothing for a job that is not kept.
func (k *keptResult) markRead() {
	if k == nil {
		return
	}
	k.results.mu.Lock()
	defer k.results.mu.Unlock()
	k.slot.Spare()
}

// forget drops the job. It does nothing for one that is not kept.
func (k *keptResult) forget() {
	if k == nil {
		return
	}
	k.results.mu.Lock()
	defer k.results.mu.Unlock()
	k.results.drop(k)
}

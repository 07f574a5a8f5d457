package rules

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/config"
)

const (
	// sweepAbove is the least number of buckets at which the full ones are cleared out.
	sweepAbove = 4096
	maxBuckets = 1 << 18
)

// Limit is one bucket of calls.
type Limit struct {
	// Name is global, principal or tool, and Subject tells the buckets of one name apart.
	Name, Subject string
	Rate          config.Rate
	// Reserve is how many of the bucket's calls must be left after this one. It is the same bucket whatever that is.
	Reserve int
}

func (l Limit) bucket() Limit {
	l.Reserve = 0
	return l
}

// cost is how long one call takes to come back.
func (l Limit) cost() time.Duration { return l.Rate.Period / time.Duration(l.Rate.Calls) }

// Refusal names a limit that is used up.
type Refusal struct {
	Limit      Limit
	RetryAfter time.Duration
}

// Limiter counts calls. It is safe for concurrent use.
type Limiter interface {
	// Take takes one call from every limit, or from none if any is used up.
	Take(ctx context.Context, limits []Limit) (*Refusal, error)
	// Refund gives one call back to every limit.
	Refund(ctx context.Context, limits []Limit)
}

// NewLimiter returns the Limiter of a bridge that runs alone.
func NewLimiter() Limiter {
	return &memoryLimiter{epoch: time.Now(), refilled: map[Limit]time.Duration{}, sweepAt: sweepAbove, capacity: maxBuckets}
}

// memoryLimiter keeps, for each bucket, the time at which it will be full again.
type memoryLimiter struct {
	epoch    time.Time
	capacity int

	mu       sync.Mutex
	refilled map[Limit]time.Duration
	sweepAt  int
}

func (m *memoryLimiter) Take(_ context.Context, limits []Limit) (refusal *Refusal, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Since(m.epoch)
	after := func(limit Limit) time.Duration {
		return max(now, m.refilled[limit.bucket()]) + limit.cost()
	}
	for _, limit := range limits {
		wait := after(limit) + time.Duration(limit.Reserve)*limit.cost() - now - limit.Rate.Period
		if wait > 0 && (refusal == nil || wait > refusal.RetryAfter) {
			refusal = &Refusal{Limit: limit, RetryAfter: wait}
		}
	}
	if refusal != nil {
		return refusal, nil
	}
	for _, limit := range limits {
		m.refilled[limit.bucket()] = after(limit)
	}
	if len(m.refilled) > m.sweepAt {
		m.sweep(now)
	}
	return nil, nil
}

func (m *memoryLimiter) Refund(_ context.Context, limits []Limit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, limit := range limits {
		if full, isKnown := m.refilled[limit.bucket()]; isKnown {
			m.refilled[limit.bucket()] = full - limit.cost()
		}
	}
}

// sweep forgets the full buckets and, when there are too many still, those that will be full soonest.
func (m *memoryLimiter) sweep(now time.Duration) {
	until := now
	if len(m.refilled) > m.capacity {
		until = max(now, slices.Sorted(maps.Values(m.refilled))[len(m.refilled)/4])
	}
	maps.DeleteFunc(m.refilled, func(_ Limit, full time.Duration) bool { return full <= until })
	m.sweepAt = min(m.capacity, max(sweepAbove, 2*len(m.refilled)))
}

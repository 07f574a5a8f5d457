// Package share divides what callers have in common, so that none of them can lock the others out.
// A Pool refuses when it is used up, a Queue drops its oldest items, and a FairSemaphore makes callers wait.
package share

import "sync"

// maxShare is how many times what it leaves free one claimant may hold. A lone claimant thus gets four fifths of a pool.
const maxShare = 4

// Claimant is who draws on a pool.
type Claimant struct {
	Name string
	// Sole is set where callers cannot be told apart, so there is nobody to leave room for.
	Sole bool
	// Admin claimants are bounded by their own holding alone, so they get into a pool that others have filled.
	Admin bool
}

// Pool is an amount of something, such as requests or bytes. It is safe for concurrent use.
type Pool struct {
	limit int64

	mu   sync.Mutex
	used int64
	held map[string]int64
}

// NewPool makes a pool of which nothing is held.
func NewPool[N ~int | ~int64](limit N) *Pool {
	return &Pool{limit: int64(limit), held: map[string]int64{}}
}

// Limit is the size of the pool.
func (p *Pool) Limit() int64 { return p.limit }

// Used is what all claimants hold together.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// Held is what one claimant holds.
func (p *Pool) Held(by Claimant) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held[by.Name]
}

// Fits reports whether a new claim of this size would be granted now.
func (p *Pool) Fits(by Claimant, size int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.grants(&Claim{by: by}, size)
}

// MayDisplace reports whether a claimant who was refused may end something that another holds but is not using.
func (p *Pool) MayDisplace(refused, holder Claimant) bool {
	return refused.Sole || p.Held(holder) >= p.Held(refused)
}

func (p *Pool) grants(c *Claim, size int64) bool {
	besides := p.held[c.by.Name] - c.size
	left := p.limit - (p.used - c.size) - size
	switch {
	case c.by.Admin:
		return besides+size <= p.limit
	case c.by.Sole || besides == 0:
		return left >= 0
	}
	return besides+size <= maxShare*left
}

// Claim starts a claim of nothing.
func (p *Pool) Claim(by Claimant) Claim { return Claim{pool: p, by: by} }

// Claim is one thing's part of a pool. It is for one goroutine at a time.
type Claim struct {
	pool *Pool
	by   Claimant
	size int64
}

// Claimant is who holds the claim.
func (c *Claim) Claimant() Claimant { return c.by }

// Resize makes the claim this large, unless that is more than its claimant's share.
func (c *Claim) Resize(size int64) (granted bool) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	if size > c.size && !c.pool.grants(c, size) {
		return false
	}
	c.set(size)
	return true
}

// ResizeOrRelease is Resize for what is of no use unless it is whole. A refusal frees the claim in the same step,
// so that claims which grow together cannot all be refused.
func (c *Claim) ResizeOrRelease(size int64) (granted bool) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	granted = size <= c.size || c.pool.grants(c, size)
	if !granted {
		size = 0
	}
	c.set(size)
	return granted
}

// Force is Resize for what cannot be refused any more.
func (c *Claim) Force(size int64) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	c.set(size)
}

// Release gives all of the claim back. It does nothing to a zero Claim.
func (c *Claim) Release() {
	if c.size > 0 {
		c.Force(0)
	}
}

func (c *Claim) set(size int64) {
	p, name := c.pool, c.by.Name
	p.used += size - c.size
	p.held[name] += size - c.size
	c.size = size
	if p.held[name] == 0 {
		delete(p.held, name)
	}
}

// Package share divides what callers have in common, so that none of them can lock the others out.
// A Pool refuses when it is used up, a Queue drops its oldest items, and a FairSemaphore makes callers wait.
package share

import "sync"

const (
	// maxShare is how many times what it leaves free one claimant may hold. A lone claimant thus gets four fifths of a pool.
	maxShare = 4
	// groupReserve is the part, one in so many, that a group must leave of what all others have left it.
	groupReserve = 16
)

// Claimant is who draws on a pool.
type Claimant struct {
	Name string
	// Group is shared by the claimants of one organisation or minting key, who can be any number. It is empty for none.
	Group string
	// Sole is set where callers cannot be told apart, so there is nobody to leave room for.
	Sole bool
	// Admin claimants are bounded by their own holding alone, so they get into a pool that others have filled.
	Admin bool
}

// Pool is an amount of something, such as requests or bytes. It is safe for concurrent use.
type Pool struct {
	limit int64

	mu          sync.Mutex
	used        int64
	held        map[string]int64
	heldByGroup map[string]int64
}

// NewPool makes a pool of which nothing is held.
func NewPool[N ~int | ~int64](limit N) *Pool {
	return &Pool{limit: int64(limit), held: map[string]int64{}, heldByGroup: map[string]int64{}}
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
	p.mu.Lock()
	defer p.mu.Unlock()
	if refused.Group == holder.Group {
		return refused.Sole || p.held[holder.Name] >= p.held[refused.Name]
	}
	return refused.Sole || p.heldWithGroup(holder) >= p.heldWithGroup(refused)
}

func (p *Pool) heldWithGroup(by Claimant) int64 { return max(p.held[by.Name], p.heldByGroup[by.Group]) }

func (p *Pool) grants(c *Claim, size int64) bool {
	besides := p.held[c.by.Name] - c.size
	left := p.limit - (p.used - c.size) - size - p.reserveAgainst(c.by)
	switch {
	case c.by.Admin:
		return besides+size <= p.limit
	case c.by.Sole || besides == 0:
		return left >= 0
	}
	return besides+size <= maxShare*left
}

// reserveAgainst is what a claimant must leave to those outside its group. One who is alone in it is bounded by maxShare.
func (p *Pool) reserveAgainst(by Claimant) int64 {
	ofGroup := p.heldByGroup[by.Group]
	if ofGroup <= p.held[by.Name] {
		return 0
	}
	return max(p.limit-p.used+ofGroup, 0) / groupReserve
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
	p, change := c.pool, size-c.size
	c.size = size
	p.used += change
	add(p.held, c.by.Name, change)
	if c.by.Group != "" {
		add(p.heldByGroup, c.by.Group, change)
	}
}

func add(held map[string]int64, name string, change int64) {
	total := held[name] + change
	if total == 0 {
		delete(held, name)
		return
	}
	held[name] = total
}

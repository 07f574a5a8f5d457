package jobs

import (
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

// capacity bounds the running jobs that outlive their request, which no other limit counts, and their arguments.
type capacity struct{ count, bytes *share.Pool }

// slot is one job's part of the capacity.
type slot struct{ count, bytes share.Claim }

func (c capacity) take(by share.Claimant, bytes int) (slot, error) {
	p := slot{c.count.Claim(by), c.bytes.Claim(by)}
	if !p.count.Resize(1) {
		return slot{}, fault.New(fault.Overloaded,
			"%d background calls are running, or the caller has its share of them: try again, or raise --max-inflight", c.count.Limit())
	}
	if !p.bytes.Resize(min(int64(bytes), c.bytes.Limit())) { // a lone call may be over the limit
		p.release()
		return slot{}, fault.New(fault.Overloaded,
			"the arguments of running background calls have filled the caller's share of %s: try again", config.Size(c.bytes.Limit()))
	}
	return p, nil
}

func (p *slot) release() {
	p.count.Release()
	p.bytes.Release()
}

package process

import (
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

const (
	memoryInterval = 250 * time.Millisecond
	// maxRunning stays well below the 10,000 threads at which Go ends a program.
	maxRunning = 4096
	mebibyte   = 1 << 20
)

// Usage measures the whole tree: the memory that is its own, and its processor time so far.
func (p *Process) Usage() (memory int64, cpuTime time.Duration) { return p.meter.measure(p.tree) }

// watch returns when the child has exited or is to be stopped. If its tree
// passes the memory limit first, watch kills the tree and says so.
func (p *Process) watch(exited, shutdown <-chan struct{}) error {
	limit := p.spec.MaxMemory
	var poll <-chan time.Time
	if limit > 0 {
		poll = time.Tick(memoryInterval)
	}
	for {
		select {
		case <-exited:
			return nil
		case <-p.stop:
			return nil
		case <-shutdown:
			return nil
		case <-poll:
			held := p.meter.killIfOver(p.tree, limit)
			if held > limit {
				return fault.Exhausted("memory", "its processes held %.1fMiB, over the limit of %s, and were killed: "+
					"raise maxMemory if the server needs more",
					float64(held)/mebibyte, config.Size(limit))
			}
		}
	}
}

package instance

import (
	"sync/atomic"
	"time"

	"mcpbridge/bridge/servers/launch"
)

// process is one of an instance's processes, from when it is ready.
type process struct {
	*launch.Process
	upkeep     *Upkeep
	hasReplied atomic.Bool

	// The rest is part of the instance's machine. writers are those of the leases that have the access Writes.
	leases, writers int
	// holds counts the tasks whose callers may still come for them.
	holds int
	// isFresh keeps a process that has just started for the calls that were waiting for it.
	isFresh bool
	// pauses counts those who want it drained for a while.
	pauses int
	// isStale is set for a process that may have missed a write, or whose values are out of date. It ends once it is unused.
	isStale bool
	// handoverWithin is how long a successor waits for its calls.
	handoverWithin time.Duration
	// restarting is set by the operator.
	restarting bool
	stopReason string

	mayHaveWritten bool
	// successors have started beside it, and so miss what it writes.
	successors []*Instance
}

func (p *process) isUnused() bool { return p.leases == 0 && p.holds == 0 && !p.isFresh }

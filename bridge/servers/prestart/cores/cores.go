// Package cores tells whether the machine's processors have time to spare.
package cores

import (
	"context"
	"io/fs"
	"os"
	"time"

	"mcpbridge/bridge/wait"
)

// A start takes a core and some of another, for its compiler and collector. A machine of one core must be mostly idle.
const (
	minIdleCores = 1.5
	minIdleShare = 0.75
)

// Meter reads the use of the cores from Linux's files. Where those are missing, the cores count as idle.
type Meter struct{ root fs.FS }

// Machine returns the meter of the machine that the bridge runs on.
func Machine() Meter { return Meter{os.DirFS("/")} }

// IsIdleFor watches the cores for a while, and reports whether a process could have started without slowing any other.
func (m Meter) IsIdleFor(ctx context.Context, window time.Duration) bool {
	allowed := m.allowedCores()
	began, hostBefore, groupBefore := time.Now(), m.readHost(allowed), m.readGroup()
	if wait.Sleep(ctx, window) != nil {
		return false
	}
	host, group := m.readHost(allowed), m.readGroup()
	if ticks := host.total - hostBefore.total; ticks > 0 && !isEnough(host.cores*(host.idle-hostBefore.idle)/ticks, host.cores) {
		return false
	}
	// A container can use up its quota on an idle host.
	used := (group.used - groupBefore.used).Seconds() / time.Since(began).Seconds()
	return group.quota == 0 || isEnough(group.quota-used, group.quota)
}

func isEnough(idle, cores float64) bool { return idle >= min(minIdleCores, minIdleShare*cores) }

package app

import (
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/process"
	"mcpbridge/bridge/servers/pool"
)

// processLimits fits the servers' processes to the machine.
func processLimits(settings *config.Settings) pool.Limits {
	limits := pool.Limits{Memory: settings.ProcessMemory, Processes: process.MaxRunning(), Starts: runtime.GOMAXPROCS(0)}
	if limits.Memory == 0 {
		limits.Memory = totalMemory() / 2
	}
	return limits
}

// totalMemory is the container's or the machine's, or 0 if neither is known.
func totalMemory() config.Size {
	total, _ := memlimit.FromSystem()
	if container, err := memlimit.FromCgroup(); err == nil && container < total {
		total = container
	}
	return config.Size(total)
}

package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// shareOfContainer leaves the rest of a container's memory to the servers.
const shareOfContainer = 0.5

// gcPercent halves the collector's work. The heap is small beside the servers' processes, and GOMEMLIMIT still bounds it.
const gcPercent = 200

// limitMemory sets GOMEMLIMIT from the container's limit, and GOGC, unless the operator has set them.
func limitMemory() {
	_, _ = memlimit.Set(memlimit.WithRatio(shareOfContainer)) // it fails where there are no cgroups
	runtime.MemProfileRate = 0                                // nothing reads the samples
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"mcpbridge/bridge"
	_ "mcpbridge/cmd/bridge/quickstart" // spares the start a collection
)

const (
	// headroom is the garbage allowed between collections of a small heap. With less, they slow over one call in a hundred under load.
	headroom = 48 << 20
	// Stacks are far slower to scan than the heap, so each byte of them, as of many open streams, allows this much more garbage.
	headroomForStacks = 10
	// A large heap, as of a huge result, may grow by minGCPercent instead of doubling.
	minGCPercent, maxGCPercent = 50, 1200
	// shareOfContainer leaves the rest of a container's memory to the servers.
	shareOfContainer = 0.5
	// settleAfter keeps the tidying up after the start out of the way of a first call.
	settleAfter = 50 * time.Millisecond
	// The bridge is at rest when it allocates less than restingBytes in a restPeriod. It tidies up if it has allocated worthTidying since it last did.
	restPeriod                 = 2 * time.Second
	restingBytes, worthTidying = 256 << 10, 8 << 20
)

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// tuneCollector fits GOMEMLIMIT to the container, and GOGC to the heap after each collection, unless the operator has set them.
func tuneCollector() {
	_, _ = memlimit.Set(memlimit.WithRatio(shareOfContainer)) // it fails where there are no cgroups
	runtime.MemProfileRate = 0                                // nothing reads the samples
	if os.Getenv("GOGC") == "" {
		retune(0)
	}
}

func retune(previous int) {
	stacks := readMetric("/gc/scan/stack:bytes")
	live, garbage := max(1, readMetric("/gc/heap/live:bytes")+stacks), headroom+headroomForStacks*stacks
	percent := int(min(max(100*garbage/live/minGCPercent*minGCPercent, minGCPercent), maxGCPercent))
	if percent != previous {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), retune, percent)
}

// tidyMemory gives memory back once the servers are up, and then whenever the bridge comes to rest after work.
func tidyMemory(ctx context.Context, gateway *bridge.Gateway, isDelivering func() bool) {
	gateway.AwaitSettled(ctx)
	time.Sleep(settleAfter)
	for ctx.Err() == nil {
		debug.FreeOSMemory()
		releaseProgramPages()
		awaitRestAfterWork(ctx, isDelivering)
	}
}

func awaitRestAfterWork(ctx context.Context, isDelivering func() bool) {
	const allocated = "/gc/heap/allocs:bytes"
	start := readMetric(allocated)
	for before := start; ctx.Err() == nil; {
		time.Sleep(restPeriod)
		now := readMetric(allocated)
		if now-before < restingBytes && now-start >= worthTidying && !isDelivering() {
			return
		}
		before = now
	}
}

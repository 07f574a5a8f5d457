package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"mcpbridge/bridge"
)

const (
	// headroom is the garbage allowed between collections of a small heap, which Go would otherwise collect a hundred times a second under load.
	headroom = 16 << 20
	// A large heap, as of many streams or a huge result, may grow by minGCPercent instead of doubling.
	minGCPercent, maxGCPercent = 50, 400
	// settleAfter keeps the tidying up after the start out of the way of a first call.
	settleAfter = 50 * time.Millisecond
)

// tuneCollector fits GOGC to the heap after each collection, unless the operator has set it.
func tuneCollector() {
	runtime.MemProfileRate = 0 // nothing reads the samples
	if os.Getenv("GOGC") == "" {
		retune(0)
	}
}

func retune(previous int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	live := max(1, samples[0].Value.Uint64()+samples[1].Value.Uint64())
	percent := int(min(max(100*headroom/live/minGCPercent*minGCPercent, minGCPercent), maxGCPercent))
	if percent != previous {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), retune, percent)
}

// settleMemory gives back what only the start needed, once the servers are up.
func settleMemory(ctx context.Context, gateway *bridge.Gateway) {
	gateway.AwaitSettled(ctx)
	time.Sleep(settleAfter)
	debug.FreeOSMemory()
	releaseStartupPages()
}

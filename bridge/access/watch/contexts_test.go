package watch

import (
	"context"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyTheContextsInUseAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var contexts Contexts
		held := contexts.Of(t.Context(), "held")
		derived, cancel := context.WithCancel(contexts.Of(t.Context(), "derived"))
		defer cancel()
		called := make(chan struct{})
		context.AfterFunc(contexts.Of(t.Context(), "watched"), func() { close(called) })
		for n := range 1000 {
			contexts.Of(t.Context(), strconv.Itoa(n))
		}
		runtime.GC()
		time.Sleep(48 * time.Hour)
		if keys := contexts.Keys(); len(keys) != 3 {
			t.Fatalf("%d keys are kept", len(keys))
		}
		if held.Err() != nil || derived.Err() != nil || contexts.Of(t.Context(), "held") != held {
			t.Fatal("a context that is in use was released")
		}
		for _, key := range contexts.Keys() {
			contexts.Cancel(key)
		}
		<-held.Done()
		<-derived.Done()
		<-called
	})
}

// BenchmarkContextsOfNewUsers reports what is still held for each user who made one request.
func BenchmarkContextsOfNewUsers(b *testing.B) {
	var contexts Contexts
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for n := 0; b.Loop(); n++ {
		contexts.Of(b.Context(), strconv.Itoa(n))
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	b.ReportMetric((float64(after.HeapAlloc)-float64(before.HeapAlloc))/float64(b.N), "held-B/user")
	runtime.KeepAlive(&contexts)
}

package jobs

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowArchive has a result of one size under every id.
type slowArchive struct {
	Archive
	size  int
	reads atomic.Int64
}

func (a *slowArchive) Load(_ context.Context, id string) (*Record, error) {
	a.reads.Add(1)
	time.Sleep(time.Minute)
	return &Record{ID: id, Result: make([]byte, a.size)}, nil
}

func TestReadersOfALargeStoredResultShareOneCopy(t *testing.T) {
	for size, want := range map[int]int64{sharedAbove + 1: 1, 0: 24} {
		synctest.Test(t, func(t *testing.T) {
			var shared loads
			archive := &slowArchive{size: size}
			read := func() {
				if record, err := shared.load(t.Context(), archive, "a.1"); err != nil || len(record.Result) != size {
					t.Errorf("the load failed: %v", err)
				}
			}
			var readers sync.WaitGroup
			for range 24 {
				readers.Go(read)
			}
			readers.Wait()
			time.Sleep(2 * sharedFor)
			read()
			if got := archive.reads.Load(); got != want+1 {
				t.Errorf("%d bytes were loaded %d times, want %d and one for the late reader", size, got, want)
			}
		})
	}
}

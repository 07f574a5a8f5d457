package jobs

import (
	"context"
	"sync"
	"time"

	"mcpbridge/bridge/wait"
)

const (
	// The readers of a stored result over sharedAbove share one copy, while it is loaded and for sharedFor after that.
	sharedAbove = 64 << 10
	sharedFor   = time.Second
)

// loads keeps many readers of one stored result from loading a copy each. The zero value is ready, and is safe for concurrent use.
type loads struct{ byID sync.Map }

type load struct {
	done chan struct{}
	// record is nil unless it is shared.
	record *Record
}

// load is Archive.Load. The record is the caller's own, but its Result must not be changed.
func (l *loads) load(ctx context.Context, archive Archive, id string) (*Record, error) {
	mine := &load{done: make(chan struct{})}
	found, isTaken := l.byID.LoadOrStore(id, mine)
	if !isTaken {
		return l.lead(ctx, archive, id, mine)
	}
	first := found.(*load)
	if err := wait.For(ctx, first.done); err != nil {
		return nil, err
	}
	if first.record == nil {
		return archive.Load(ctx, id)
	}
	return new(*first.record), nil
}

func (l *loads) lead(ctx context.Context, archive Archive, id string, mine *load) (*Record, error) {
	defer close(mine.done)
	forget := func() { l.byID.CompareAndDelete(id, mine) }
	record, err := archive.Load(context.WithoutCancel(ctx), id) // the others still want it if this reader leaves
	if err != nil || record == nil || len(record.Result) <= sharedAbove {
		forget()
		return record, err
	}
	mine.record = new(*record)
	time.AfterFunc(sharedFor, forget)
	return record, nil
}

// forget makes later readers ask the archive.
func (l *loads) forget() { l.byID.Clear() }

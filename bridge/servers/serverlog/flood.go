package serverlog

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const loggedLinesPerSecond = 100

// floodGuard keeps a server's stderr, stray stdout and log notifications from filling the bridge's log.
type floodGuard struct {
	slog.Handler

	mu          sync.Mutex
	windowStart time.Time
	inWindow    int
}

func (g *floodGuard) Handle(ctx context.Context, record slog.Record) error {
	switch count := g.count(); {
	case count <= loggedLinesPerSecond:
		return g.Handler.Handle(ctx, record)
	case count == loggedLinesPerSecond+1:
		return g.Handler.Handle(ctx,
			slog.NewRecord(record.Time, slog.LevelWarn, "the server floods the log: the rest of this second is left out", 0))
	}
	return nil
}

func (g *floodGuard) count() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.windowStart) > time.Second {
		g.windowStart, g.inWindow = time.Now(), 0
	}
	g.inWindow++
	return g.inWindow
}

package storage

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/wait"
)

const checkEvery = time.Second

// Monitor knows whether a bridge's databases work. It is safe for concurrent use.
type Monitor struct {
	log *slog.Logger

	mu   sync.Mutex
	isUp []func() bool
}

// NewMonitor watches nothing yet.
func NewMonitor(log *slog.Logger) *Monitor { return &Monitor{log: log} }

// Include adds a database that watches itself, and logs its own outages.
func (m *Monitor) Include(isUp func() bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isUp = append(m.isUp, isUp)
}

// Watch checks a database until stop, and logs when it begins to fail and when it has recovered.
func (m *Monitor) Watch(name string, check func() error) (stop func()) {
	var isFailing atomic.Bool
	m.Include(func() bool { return !isFailing.Load() })
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for ticks := time.Tick(checkEvery); wait.For(ctx, ticks) == nil; {
			err := check()
			switch wasFailing := isFailing.Load(); {
			case err != nil && !wasFailing:
				m.log.Error("a database is failing", "database", name, "error", err)
			case err == nil && wasFailing:
				m.log.Info("a database has recovered", "database", name)
			}
			isFailing.Store(err != nil)
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// IsFailing reports whether any database is. m may be nil.
func (m *Monitor) IsFailing() bool {
	if m == nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.isUp, func(isUp func() bool) bool { return !isUp() })
}

package storage

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestMonitorLogsAFailureAndItsEndOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var isBroken atomic.Bool
		monitor := NewMonitor(slog.New(slog.NewTextHandler(&log, nil)))
		stop := monitor.Watch("a.db", func() error {
			if isBroken.Load() {
				return errors.New("it is broken")
			}
			return nil
		})
		for _, want := range []bool{false, true, false} {
			isBroken.Store(want)
			time.Sleep(time.Minute)
			if monitor.IsFailing() != want {
				t.Errorf("failing is not %t", want)
			}
		}
		stop()
		lines := strings.Split(strings.TrimSpace(log.String()), "\n")
		const failure = `database=a.db error="it is broken"`
		if len(lines) != 2 || !strings.Contains(lines[0], failure) || !strings.Contains(lines[1], "recovered") {
			t.Errorf("the log is %q", lines)
		}
	})
}

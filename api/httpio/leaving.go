package httpio

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"mcpbridge/bridge/alarm"
)

// watchAfter is how long a request runs before its connection is watched.
const watchAfter = 20 * time.Millisecond

// leaving cancels a request whose client has gone. net/http would do so by lifting the read deadline and reading one byte in
// a goroutine, which it must abort and await after each reply. This makes that read instead, and only for a request that lasts.
type leaving struct {
	source func([]byte) (int, error)
	clock  *alarm.Clock
	alarm  alarm.Alarm
	cancel context.CancelFunc

	// reading is held during each read of source. A watch that outlasts its request ends as the next read would.
	reading sync.Mutex
	// early is the first byte of the next request, if the watch got one.
	early []byte
}

// cancelOnLeaving is an http.Server's ConnContext. Under TLS, net/http's read is hidden from conn, and does the watching.
func cancelOnLeaving(ctx context.Context, accepted net.Conn) context.Context {
	if c, plain := accepted.(*conn); plain {
		ctx, c.leaving.cancel = context.WithCancel(ctx)
	}
	return ctx
}

func (l *leaving) watchSoon() { l.clock.Set(&l.alarm, time.Now().Add(watchAfter), l) }

// Wake implements alarm.Sleeper.
func (l *leaving) Wake() { go l.watch() }

func (l *leaving) watch() {
	if !l.reading.TryLock() {
		return
	}
	defer l.reading.Unlock()
	if len(l.early) > 0 {
		return
	}
	next := make([]byte, 1)
	n, err := l.source(next)
	if l.early = next[:n]; err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		l.cancel()
	}
}

func (l *leaving) read(p []byte) (int, error) {
	l.clock.Stop(&l.alarm)
	l.reading.Lock()
	defer l.reading.Unlock()
	if len(l.early) == 0 {
		return l.source(p)
	}
	n := copy(p, l.early)
	l.early = l.early[n:]
	return n, nil
}

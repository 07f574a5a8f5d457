package httpio

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowClient takes each write after a pause, unless its deadline passes first.
type slowClient struct {
	http.ResponseWriter
	pause    time.Duration
	deadline *time.Timer
	taken    atomic.Int64
	dropped  atomic.Bool
}

func replyTo(backlog *Backlog, pause time.Duration, size int) *slowClient {
	c := &slowClient{ResponseWriter: httptest.NewRecorder(), pause: pause, deadline: time.NewTimer(time.Hour)}
	go Reply(backlog.Watch(c), http.StatusOK, JSON, make([]byte, size))
	synctest.Wait()
	return c
}

func (c *slowClient) SetWriteDeadline(t time.Time) error { c.deadline.Reset(time.Until(t)); return nil }

func (c *slowClient) Write(data []byte) (int, error) {
	select {
	case <-time.After(c.pause):
		c.taken.Add(int64(len(data)))
		return len(data), nil
	case <-c.deadline.C:
		c.dropped.Store(true)
		return 0, http.ErrHandlerTimeout
	}
}

func TestAFullBacklogDropsClientsThatDoNotReadAndKeepsOneThatDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 8 << 20
		backlog := NewBacklog(4 * size)
		reader := replyTo(backlog, time.Second, size)
		var deaf []*slowClient
		for range 10 {
			deaf = append(deaf, replyTo(backlog, time.Hour, size))
			time.Sleep(700 * time.Millisecond)
		}
		for i, c := range deaf {
			if want := i < len(deaf)-3; c.dropped.Load() != want {
				t.Errorf("client %d was dropped: %t, want %t", i, !want, want)
			}
		}
		time.Sleep(writeTimeout)
		if synctest.Wait(); reader.taken.Load() != size || backlog.bytes != 0 {
			t.Errorf("the reader got %d bytes of %d, and %d still wait", reader.taken.Load(), size, backlog.bytes)
		}
	})
}

func TestALoneReplyMayBeOverTheBacklogsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := replyTo(NewBacklog(1<<20), time.Second, 3<<20)
		if time.Sleep(time.Minute); reader.taken.Load() != 3<<20 {
			t.Errorf("the reader got %d bytes", reader.taken.Load())
		}
	})
}

package httpio

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

// deafClient takes nothing until its deadline.
type deafClient struct {
	http.ResponseWriter
	deadline time.Time
}

func (d *deafClient) SetWriteDeadline(t time.Time) error { d.deadline = t; return nil }

func (d *deafClient) Write([]byte) (int, error) {
	time.Sleep(time.Until(d.deadline))
	return 0, http.ErrHandlerTimeout
}

func TestUnreadRepliesBeyondTheBudgetAreDroppedFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backlog Backlog
		result := make([]byte, 8<<20)
		for range 100 {
			go Reply(backlog.Watch(&deafClient{ResponseWriter: httptest.NewRecorder()}), http.StatusOK, JSON, result)
			synctest.Wait()
		}
		for _, want := range []struct {
			after time.Duration
			bytes int64
		}{{0, 800 << 20}, {crowdedTimeout, backlogBytes}, {writeTimeout, 0}} {
			time.Sleep(want.after)
			if synctest.Wait(); backlog.bytes.Load() != want.bytes {
				t.Errorf("after another %s, %d bytes wait, want %d", want.after, backlog.bytes.Load(), want.bytes)
			}
		}
	})
}

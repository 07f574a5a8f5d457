package sse

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

// batchWriter gives r3labs, which ignores write errors and flushes every event, a deadline and one flush for each batch.
type batchWriter struct {
	http.ResponseWriter
	control   *http.ResponseController
	timeout   time.Duration
	fail      func()
	writing   bool
	unflushed atomic.Int32
	flushed   chan struct{}
}

func newBatchWriter(w http.ResponseWriter, timeout time.Duration, fail func()) *batchWriter {
	out := &batchWriter{ResponseWriter: w, control: http.NewResponseController(w), timeout: timeout, fail: fail, flushed: make(chan struct{}, 1)}
	out.unflushed.Store(1) // the headers
	return out
}

func (w *batchWriter) Write(text []byte) (int, error) {
	if !w.writing {
		w.writing = true
		_ = w.control.SetWriteDeadline(time.Now().Add(w.timeout))
	}
	return w.ResponseWriter.Write(text)
}

func (w *batchWriter) Flush() {
	if w.unflushed.Add(-1) > 0 {
		return
	}
	if w.control.Flush() != nil {
		w.fail()
		return
	}
	w.writing = false
	_ = w.control.SetWriteDeadline(time.Time{})
	w.flushed <- struct{}{}
}

func (w *batchWriter) awaitFlush(ctx context.Context) bool {
	select {
	case <-w.flushed:
		return true
	case <-ctx.Done():
		return false
	}
}

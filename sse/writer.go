package sse

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	r3labs "github.com/r3labs/sse/v2"
)

const r3labsStream = "events"

// writer is one reader's r3labs server, which lasts as long as the connection.
// A shared server would let one stalled reader block all the others, and its replay log has no bound.
type writer struct {
	server      *r3labs.Server
	unsubscribe context.CancelFunc
	// written signals for the headers and then for each event. It is closed when r3labs has released the response.
	written chan struct{}
	control *http.ResponseController
	timeout time.Duration
}

// flushSignal turns the flush with which r3labs ends each event into a signal. r3labs ignores write errors,
// so the real flush is left to writeBatch, which learns from it whether the batch has left.
type flushSignal struct {
	http.ResponseWriter
	written chan<- struct{}
}

func (f flushSignal) Flush() { f.written <- struct{}{} }

// newWriter subscribes a response to a server of its own. The caller must close the writer before its handler returns.
func newWriter(response http.ResponseWriter, timeout time.Duration) *writer {
	server := r3labs.New()
	server.AutoReplay = false
	server.SplitData = true
	server.BufferSize = 0 // a batch fits the subscriber's own buffer
	server.Headers["X-Accel-Buffering"] = "no"
	// Closing any sooner strands the goroutine that unsubscribes.
	server.OnUnsubscribe = func(string, *r3labs.Subscriber) { server.Close() }
	server.CreateStream(r3labsStream)

	// r3labs does not get the client's request, since it refuses a Last-Event-ID that is not a number.
	subscribed, unsubscribe := context.WithCancel(context.Background())
	request := (&http.Request{URL: &url.URL{RawQuery: "stream=" + r3labsStream}}).WithContext(subscribed)
	written := make(chan struct{})
	go func() {
		defer close(written)
		server.ServeHTTP(flushSignal{response, written}, request)
	}()
	<-written // an event published before the subscription would be dropped
	return &writer{server, unsubscribe, written, http.NewResponseController(response), timeout}
}

// writeBatch returns when the events have left the bridge, or cannot within the timeout.
func (w *writer) writeBatch(events []*r3labs.Event) error {
	_ = w.control.SetWriteDeadline(time.Now().Add(w.timeout))
	for _, event := range events {
		w.server.Publish(r3labsStream, event)
	}
	for range events {
		if _, serving := <-w.written; !serving {
			return errors.New("an empty event has ended the stream")
		}
	}
	if err := w.control.Flush(); err != nil {
		return err
	}
	_ = w.control.SetWriteDeadline(time.Time{})
	return nil
}

func (w *writer) close() {
	w.unsubscribe()
	<-w.written
}

package sse

import (
	"context"
	"net/http"
	"net/url"
	"time"

	r3labs "github.com/r3labs/sse/v2"
)

const r3labsStream = "events"

// batchWriter gives r3labs, which ignores write errors and flushes every event, a deadline and one flush for each batch.
type batchWriter struct {
	http.ResponseWriter
	timeout time.Duration
	begun   bool
}

// writeBatch has an r3labs server of its own write the events. A shared one lets one stalled reader block all the others,
// and its replay log has no bound. One for each reader would add three goroutines to a quiet stream, for every collection to scan.
func (w *batchWriter) writeBatch(events []*r3labs.Event) error {
	server := r3labs.New()
	server.AutoReplay, server.SplitData, server.BufferSize = false, true, len(events)+1
	server.Headers["X-Accel-Buffering"] = "no"
	server.OnSubscribe = func(string, *r3labs.Subscriber) {
		for _, event := range events {
			server.Publish(r3labsStream, event)
		}
		server.Publish(r3labsStream, &r3labs.Event{}) // ends ServeHTTP
	}
	// Closing any sooner strands the goroutine that unsubscribes.
	server.OnUnsubscribe = func(string, *r3labs.Subscriber) { server.Close() }
	server.CreateStream(r3labsStream)
	subscribed, unsubscribe := context.WithCancel(context.Background())
	defer unsubscribe()

	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(w.timeout))
	server.ServeHTTP(w, (&http.Request{URL: &url.URL{RawQuery: "stream=" + r3labsStream}}).WithContext(subscribed))
	if err := control.Flush(); err != nil {
		return err
	}
	_ = control.SetWriteDeadline(time.Time{})
	return nil
}

func (w *batchWriter) WriteHeader(status int) {
	if !w.begun {
		w.begun = true
		w.ResponseWriter.WriteHeader(status)
	}
}

// Flush waits for the end of the batch.
func (*batchWriter) Flush() {}

package sse

import (
	"context"
	"net/http"
	"net/url"
	"time"

	r3labs "github.com/r3labs/sse/v2"
)

const (
	r3labsStream = "events"
	// reconnectAfter, in milliseconds, is shorter than the three seconds that browsers choose.
	reconnectAfter = "1000"
)

// Reader is one GET of a stream.
type Reader struct {
	Key Key
	// Picked says that the id came from PickID. Event ids then carry it, so a reconnect finds the same stream.
	Picked      bool
	LastEventID string
	// Bare serves only what Append added, with none of the hub's own events, and to one reader at a time.
	Bare bool
	// Ended is closed when the reader's credential is revoked, and Expired signals when it runs out. Either may be nil.
	Ended   <-chan struct{}
	Expired <-chan time.Time
	// Feed starts whatever else publishes to the stream. The store decides how long that runs.
	Feed func() (stop func())
}

// Serve streams events until the client leaves, its credential ends or the hub closes.
//
// Each reader gets an r3labs server of its own. A shared one lets one stalled
// reader block all the others, and its replay log has no bound.
func (h *Hub) Serve(w http.ResponseWriter, r *http.Request, reader Reader) error {
	reader.LastEventID = withoutPickedID(reader.LastEventID)
	cursor, err := h.store.Attach(r.Context(), &reader)
	if err != nil {
		return err
	}
	h.count(reader.Key, 1)
	defer h.count(reader.Key, -1)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()

	p := &pump{hub: h, reader: reader, cursor: cursor, server: r3labs.New(), out: newBatchWriter(w, h.limits.WriteTimeout, cancel)}
	stopped := make(chan struct{})
	p.server.AutoReplay, p.server.SplitData, p.server.BufferSize = false, true, 1
	p.server.Headers["X-Accel-Buffering"] = "no"
	p.server.OnSubscribe = func(string, *r3labs.Subscriber) {
		defer close(stopped)
		defer cancel()
		p.run(ctx)
	}
	// Closing any sooner strands the goroutine that unsubscribes.
	p.server.OnUnsubscribe = func(string, *r3labs.Subscriber) { p.server.Close() }
	p.server.CreateStream(r3labsStream)
	p.server.ServeHTTP(p.out, (&http.Request{URL: &url.URL{RawQuery: "stream=" + r3labsStream}}).WithContext(ctx))
	<-stopped
	cursor.Close(p.out.unflushed.Load() == 0 && !p.out.writing)
	return nil
}

// pump moves events from the buffer to r3labs, one batch at a time, so that a stalled reader holds only one.
type pump struct {
	hub    *Hub
	reader Reader
	cursor Cursor
	server *r3labs.Server
	out    *batchWriter
}

func (p *pump) run(ctx context.Context) {
	if !p.out.awaitFlush(ctx) || !p.say(ctx, "connected", `{"connection_id":"`+p.reader.Key.ID+
		`","hint":"Send the header X-Connection-Id: `+p.reader.Key.ID+` with a call to get its events here."}`) {
		return
	}
	keepalive := time.NewTicker(p.hub.limits.Keepalive)
	defer keepalive.Stop()
	for p.drain(ctx) {
		select {
		case <-p.cursor.Ready():
		case <-keepalive.C:
			p.say(ctx, "keepalive", "null")
		case <-p.reader.Ended:
		case <-p.reader.Expired:
			p.say(ctx, "disconnect", `{"reason":"the token has expired"}`)
			return
		case <-p.hub.closing:
			if p.drain(ctx) {
				p.say(ctx, "disconnect", `{"reason":"the bridge is shutting down"}`)
			}
			return
		case <-ctx.Done():
			return
		}
	}
}

// drain sends all that is buffered, and reports whether the stream goes on.
func (p *pump) drain(ctx context.Context) bool {
	for {
		select {
		case <-p.reader.Ended:
			p.say(ctx, "disconnect", `{"reason":"the credential has ended"}`)
			return false
		default:
		}
		batch, over := p.cursor.Next(ctx)
		if len(batch) == 0 {
			return !over
		}
		if !p.send(ctx, batch, nil) {
			return false
		}
	}
}

// say sends an event that is not buffered. Its id is the cursor's, so it moves no resume point.
func (p *pump) say(ctx context.Context, eventType, data string) bool {
	if p.reader.Bare {
		p.out.unflushed.Store(1)
		p.server.Publish(r3labsStream, &r3labs.Event{Comment: []byte(eventType)})
		return p.out.awaitFlush(ctx)
	}
	var retry []byte
	if eventType == "connected" {
		retry = []byte(reconnectAfter)
	}
	return p.send(ctx, []Entry{{p.cursor.Position(), encode(eventType, []byte(data))}}, retry)
}

func (p *pump) send(ctx context.Context, batch []Entry, retry []byte) bool {
	p.out.unflushed.Store(int32(len(batch)))
	for _, entry := range batch {
		if p.reader.Picked {
			entry.ID = p.reader.Key.ID + idSeparator + entry.ID
		}
		p.server.Publish(r3labsStream, &r3labs.Event{ID: []byte(entry.ID), Data: entry.Event, Retry: retry})
	}
	return p.out.awaitFlush(ctx)
}

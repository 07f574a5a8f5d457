package sse

import (
	"context"
	"net/http"
	"time"

	r3labs "github.com/r3labs/sse/v2"
)

// reconnectAfter, in milliseconds, is shorter than the three seconds that browsers choose.
const reconnectAfter = "1000"

const tokenExpired = `{"reason":"the token has expired"}`

// Reader is one GET of a stream.
type Reader struct {
	Key Key
	// Picked says that the id came from PickID. Event ids then carry it, so a reconnect finds the same stream.
	Picked      bool
	LastEventID string
	// Bare serves only what Append added, with none of the hub's own events, and to one reader at a time.
	Bare bool
	// Once ends the reply when it has carried what is buffered, for a client that polls.
	Once bool
	// Ended is closed when the reader's credential is revoked, and Expired signals when it runs out. Either may be nil.
	Ended   <-chan struct{}
	Expired <-chan time.Time
	// Accepts, if set, says whether the reader may have the events of a label.
	Accepts func(label string) bool
	// Feed starts whatever else publishes to the stream. The store decides how long that runs.
	Feed func() (stop func())
}

// Serve streams events until the client leaves, its credential ends or the hub closes.
func (h *Hub) Serve(w http.ResponseWriter, r *http.Request, reader Reader) error {
	reader.LastEventID = withoutPickedID(reader.LastEventID)
	cursor, err := h.store.Attach(r.Context(), &reader)
	if err != nil {
		return err
	}
	h.readers.Store(&reader, nil)
	defer h.readers.Delete(&reader)
	p := &pump{hub: h, reader: reader, cursor: cursor, out: newWriter(w, h.limits.WriteTimeout)}
	defer p.out.close()
	p.run(r.Context())
	if p.failed {
		cursor.Unread()
	}
	cursor.Close()
	return nil
}

// pump moves events from the buffer to the client, one batch at a time, so that a stalled reader holds only one.
type pump struct {
	hub    *Hub
	reader Reader
	cursor Cursor
	out    *writer
	// failed says that the last batch may not have reached the client.
	failed bool
	// hasSkipped is set once the reader has been denied an event, which another reader must still find.
	hasSkipped bool
}

func (p *pump) run(ctx context.Context) {
	if !p.say(ctx, "connected", `{"connection_id":"`+p.reader.Key.ID+
		`","hint":"Send the header X-Connection-Id: `+p.reader.Key.ID+` with a call to get its events here."}`) {
		return
	}
	keepalive := time.NewTicker(p.hub.limits.Keepalive)
	defer keepalive.Stop()
	for p.drain(ctx) && !p.reader.Once {
		select {
		case <-p.cursor.Ready():
		case <-keepalive.C:
			if !p.say(ctx, "keepalive", "null") {
				return
			}
		case <-p.reader.Ended:
		case <-p.reader.Expired:
			p.say(ctx, "disconnect", tokenExpired)
			return
		case <-p.hub.open.Done():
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
		case <-p.reader.Expired:
			p.say(ctx, "disconnect", tokenExpired)
			return false
		default:
		}
		batch, over := p.cursor.Next(ctx)
		accepted := p.reader.accepted(batch)
		p.hasSkipped = p.hasSkipped || len(accepted) < len(batch)
		if p.hasSkipped {
			p.cursor.Unread()
		}
		if len(batch) == 0 {
			return !over
		}
		if len(accepted) > 0 && !p.send(ctx, accepted, nil) {
			return false
		}
	}
}

// say sends an event that is not buffered. Its id is the cursor's, so it moves no resume point.
func (p *pump) say(ctx context.Context, eventType, data string) bool {
	if p.reader.Bare {
		return p.write(ctx, &r3labs.Event{Comment: []byte(eventType)})
	}
	var retry []byte
	if eventType == "connected" {
		retry = []byte(reconnectAfter)
	}
	return p.send(ctx, []Entry{{p.cursor.Position(), encode(eventType, []byte(data))}}, retry)
}

func (p *pump) send(ctx context.Context, batch []Entry, retry []byte) bool {
	events := make([]*r3labs.Event, len(batch))
	for i, entry := range batch {
		if p.reader.Picked {
			entry.ID = p.reader.Key.ID + idSeparator + entry.ID
		}
		events[i] = &r3labs.Event{ID: []byte(entry.ID), Data: entry.Event, Retry: retry}
	}
	return p.write(ctx, events...)
}

func (p *pump) write(ctx context.Context, events ...*r3labs.Event) bool {
	p.failed = ctx.Err() != nil || p.out.writeBatch(events) != nil
	return !p.failed
}

package httpsse

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"mcpbridge/api/httpio"
	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge"
	"mcpbridge/bridge/wire/rawjson"
)

const maxNotices = 1024

// stream is one client. Its session lasts as long as it does, since this transport cannot resume.
type stream struct {
	caller  *bridge.Caller
	session atomic.Pointer[methods.Session]
	ctx     context.Context
	end     context.CancelFunc
	outbox  httpio.Outbox
	// replies has no buffer, so that what waits for a slow client is still counted against its requests.
	replies, notices chan *httpio.Pending
}

func newStream(open context.Context, caller *bridge.Caller, outbox httpio.Outbox) *stream {
	ctx, end := context.WithCancel(open)
	return &stream{
		caller: caller, ctx: ctx, end: end, outbox: outbox,
		replies: make(chan *httpio.Pending), notices: make(chan *httpio.Pending, maxNotices),
	}
}

// serve tells the client where to post, and then writes its messages until either side is done.
func (s *stream) serve(w http.ResponseWriter, r *http.Request, endpoint string) {
	defer s.discardNotices()
	defer s.replaceSession(nil)
	defer s.end()
	httpio.BeginStream(w)
	expired := s.caller.Principal.Expiry()
	err := httpio.Flush(w, event("endpoint", []byte(endpoint))...)
	for err == nil {
		select {
		case message := <-s.replies:
			err = message.Flush(w)
		case message := <-s.notices:
			err = message.Flush(w)
		case <-time.After(httpio.KeepaliveAfter):
			err = httpio.Flush(w, []byte(httpio.Keepalive))
		case <-r.Context().Done():
			return
		case <-s.ctx.Done():
			return
		case <-s.caller.Principal.Ended():
			return
		case <-expired:
			return
		}
	}
}

func (s *stream) discardNotices() {
	for {
		select {
		case notice := <-s.notices:
			notice.Discard()
		default:
			return
		}
	}
}

func event(name string, data []byte) [][]byte { return httpio.Event("", name, rawjson.OneLine(data)) }

func (s *stream) replaceSession(next *methods.Session) {
	if previous := s.session.Swap(next); previous != nil {
		previous.Close()
	}
	if next != nil && s.ctx.Err() != nil { // the stream ended during initialize
		s.replaceSession(nil)
	}
}

// Send implements methods.Outlet. It waits for a client that reads slowly.
func (s *stream) Send(message []byte) { s.sendAll([][]byte{message}) }

// sendAll empties messages into the outbox before it waits, so that none of them waits uncounted.
func (s *stream) sendAll(messages [][]byte) {
	var held []*httpio.Pending
	for _, message := range messages {
		if len(message) > 0 { // a cancelled request gets no response
			held = append(held, s.outbox.Hold(event("message", message)...))
		}
	}
	clear(messages)
	for _, pending := range held {
		select {
		case s.replies <- pending:
		case <-s.ctx.Done():
			pending.Discard()
		}
	}
}

// unasked carries the messages that belong to no request. They come from servers' readers, which must not wait.
type unasked struct{ *stream }

func (u unasked) Send(message []byte) {
	notice := u.outbox.Offer(event("message", message)...)
	if notice == nil {
		return
	}
	select {
	case u.notices <- notice:
	default:
		notice.Discard()
	}
	if u.ctx.Err() != nil { // serve may have returned
		u.discardNotices()
	}
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync"

	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// request is a JSON-RPC request, from its POST to its reply.
type request struct {
	id     uint64
	method string
	// stateless holds the headers of a request that needs no session, and is nil for any other.
	stateless http.Header
	hangUp    context.CancelFunc
	// parsed is closed once the fields above are set, and written once the POST has left or never will.
	parsed, written chan struct{}
}

func (t *Transport) sendRequest(frame *upstream.Frame) {
	if !t.requestSlots.take(t.open) {
		return
	}
	release := sync.OnceFunc(t.requestSlots.release)
	defer release()
	ctx, hangUp := context.WithCancel(t.ctx)
	defer hangUp()
	r := &request{id: frame.ID, hangUp: hangUp, parsed: make(chan struct{}), written: make(chan struct{})}
	markWritten := sync.OnceFunc(func() { close(r.written) })
	defer markWritten()
	defer t.track(r)() // before the claim, after which a cancellation may come
	text := frame.Claim()
	r.parse(text, frame.Headers)
	if text == nil {
		return
	}
	if r.method == mcp.Listen {
		release()
		select {
		case t.listenSlots <- struct{}{}:
			defer t.listenSlots.release()
			defer context.AfterFunc(t.open, hangUp)()
		default:
			t.fail(r, fmt.Errorf("the bridge already holds %d subscriptions on it: end some first", maxListens))
			return
		}
	}
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { markWritten() }}
	switch err := t.exchange(httptrace.WithClientTrace(ctx, trace), r, text); {
	case err == nil:
	case ctx.Err() == nil:
		t.fail(r, err)
	case r.stateless != nil && t.open.Err() == nil:
		// Not sooner: what is read from the stream of a forgotten request could be taken for another caller's.
		t.receiver.Fail(r.id, context.Canceled)
	}
}

func (t *Transport) track(r *request) (forget func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests[r.id] = r
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.requests, r.id)
	}
}

func (r *request) parse(text []byte, mirrored map[string]string) {
	defer close(r.parsed)
	message, _ := jsonrpc.Parse(text)
	r.method = message.Method
	revision := rawjson.String(rawjson.Get(message.Params, "_meta", mcp.MetaRevision))
	if revision == "" {
		return
	}
	r.stateless = http.Header{mcp.HeaderRevision: {revision}, mcp.HeaderMethod: {r.method}}
	if param := mcp.NameParam(r.method); param != "" {
		r.stateless.Set(mcp.HeaderName, mcp.EncodeHeader(rawjson.String(rawjson.Get(message.Params, param))))
	}
	for name, value := range mirrored {
		r.stateless.Set(name, value)
	}
}

func (t *Transport) exchange(ctx context.Context, r *request, text []byte) error {
	switch {
	case r.method == mcp.Initialize:
		return t.initialize(ctx, r, text)
	case r.stateless != nil && t.sseOnly:
		return fmt.Errorf("type sse cannot carry revision %s: remove type or protocol", mcp.Stateless)
	case r.stateless == nil && wait.For(t.open, t.initialized) != nil, t.open.Err() != nil:
		return upstream.ErrNotSent
	}
	s := t.session.Load()
	target, header := s.target(t.client), s.header()
	if r.stateless != nil {
		target, header = t.client.url, r.stateless
	}
	response, err := t.post(ctx, target, header, text)
	switch {
	case err != nil && r.stateless == nil && t.sessionLost(ctx, err):
		return upstream.ErrNotSent
	case err != nil:
		return err
	case s.endpoint != nil:
		discard(response) // the reply comes on the session's one stream
		return nil
	}
	return t.readReply(ctx, r, response)
}

// fail ends a request with the error that suits its cause.
func (t *Transport) fail(r *request, err error) {
	if _, unreachable := errors.AsType[unreachableError](err); unreachable {
		t.lose(err)
		err = upstream.ErrNotSent
	}
	if refused, ok := errors.AsType[*refusal](err); ok && refused.rpc != nil && !refused.denied() {
		t.receiver.Receive(jsonrpc.Failure(rawjson.Int(int64(r.id)), refused.rpc), r.id)
		return
	}
	if !errors.Is(err, upstream.ErrNotSent) && !fault.Is(err, fault.SignInRequired) {
		err = fault.New(fault.ServerFailed, "server %q failed: %v", t.name, err)
	}
	t.receiver.Fail(r.id, err)
}

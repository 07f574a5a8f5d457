package methods

import (
	"bytes"
	"cmp"
	"context"
	"sync"

	"mcpbridge/bridge"
	"mcpbridge/bridge/notify"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// maxHello bounds what a session keeps of its initialize request.
const maxHello = 64 << 10

// Session is a handshake client, from its initialize to its end. It is safe for concurrent use.
type Session struct {
	ID       string
	Revision string

	server *Server
	client upstream.Client
	// out takes the messages that belong to no request.
	out     Outlet
	watcher *notify.Watcher

	mu       sync.Mutex
	running  map[*Request]context.CancelCauseFunc
	logLevel string
	// questions are the requests to the client that await its response, by id.
	questions    map[string]chan jsonrpc.Message
	lastQuestion int
	visits       []string
	closed       bool
}

// Initialize opens a session. outlet makes the way to the client for messages that belong to no request.
func (s *Server) Initialize(ctx context.Context, r *Request, outlet func(sessionID string) Outlet) (*Session, Reply) {
	if len(r.Params) > maxHello {
		return nil, BadRequest(jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the params of initialize are over %d bytes", maxHello))
	}
	session := &Session{
		ID: s.app.Node.NewID(), Revision: r.params.Text("protocolVersion"), server: s, logLevel: "info",
		running: map[*Request]context.CancelCauseFunc{}, questions: map[string]chan jsonrpc.Message{},
	}
	if !mcp.IsHandshake(session.Revision) {
		session.Revision = mcp.LatestHandshake
	}
	session.client.Capabilities = rawjson.Split(r.params.Get("capabilities")).Bytes()
	if info := r.params.Get("clientInfo"); rawjson.IsObject(info) {
		session.client.Info = bytes.Clone(info)
	}
	session.out = outlet(session.ID)
	session.identify(&r.Caller)
	s.app.Directory.AwaitStartForClient(ctx, &r.Caller) // the servers' instructions are given only here
	description := describe(ctx, s.app.Directory, &r.Caller)
	s.app.Expect(&r.Caller, "")
	session.watcher = s.app.Notifier.Watch(r.Caller, session.hear)
	return session, Reply{Result: rawjson.Build(
		rawjson.Text("protocolVersion", session.Revision),
		rawjson.Field("capabilities", description.Capabilities),
		rawjson.Field("serverInfo", description.Info),
		instructions(description.Instructions),
	)}
}

func (s *Session) identify(caller *bridge.Caller) {
	caller.SessionID, caller.Session = s.ID, s
	caller.Revision, caller.Client = s.Revision, s.client
	caller.Client.LogLevel = s.logLevel
}

func (s *Session) hear(notice notify.Notice) {
	if notice.Method == mcp.ElicitationDone && !s.visited(rawjson.String(rawjson.Get(notice.Params, "elicitationId"))) {
		return
	}
	if notice.Method == mcp.LogMessage {
		s.Hear(notice.Params)
	} else if notice.Method != "" {
		s.out.Send(jsonrpc.Request(nil, notice.Method, notice.Params))
	}
}

// begin notes a request, so that the client can cancel it.
func (s *Session) begin(ctx context.Context, r *Request) (_ context.Context, end func()) {
	s.watcher.Follow(r.Caller.Header)
	ctx, cancel := context.WithCancelCause(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.identify(&r.Caller)
	s.running[r] = cancel
	if s.closed {
		cancel(sessionEnded())
	}
	return ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, r)
		cancel(nil)
	}
}

// Accept takes a notification or a response from the client.
func (s *Session) Accept(ctx context.Context, r *Request) {
	switch r.Method {
	case "":
		s.takeAnswer(r.Message)
	case mcp.Cancelled:
		s.cancel(r)
	case mcp.RootsChanged:
		go s.watcher.RootsChanged(context.WithoutCancel(ctx)) // a process that is starting may be waiting for this client
	}
}

// change sets the session's log level, or one of its subscriptions.
func (s *Session) change(ctx context.Context, r *Request) error {
	switch r.Method {
	case mcp.Subscribe:
		return s.watcher.Subscribe(ctx, r.params.Text("uri"))
	case mcp.Unsubscribe:
		s.watcher.Unsubscribe(r.params.Text("uri"))
		return nil
	}
	level := r.params.Text("level")
	if mcp.LogRank(level) < 0 {
		return unknownLogLevel(level)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logLevel = level
	return nil
}

func (s *Session) cancel(r *Request) {
	id := r.params.Get("requestId")
	reason := cmp.Or(r.params.Text("reason"), "the client cancelled the call")
	s.mu.Lock()
	defer s.mu.Unlock()
	for request, cancel := range s.running {
		if bytes.Equal(request.ID, id) {
			cancel(fault.New(fault.Cancelled, "%.500s", reason))
		}
	}
}

// Close cancels the session's requests and ends all that it holds.
func (s *Session) Close() {
	s.mu.Lock()
	s.closed = true
	for _, cancel := range s.running {
		cancel(sessionEnded())
	}
	s.mu.Unlock()
	s.watcher.Close()
}

func sessionEnded() error {
	failure := fault.New(fault.NotFound, "the session has ended")
	failure.RPC = jsonrpc.Errorf(jsonrpc.CodeInternal, "the session ended during the request")
	return failure
}

// Package streamable is MCP's Streamable HTTP transport.
package streamable

import (
	"context"
	"net/http"

	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// Handler serves the MCP endpoints. It is safe for concurrent use. Its handlers return only the errors that WriteError is for.
type Handler struct {
	server   *methods.Server
	sessions *sessions
	// backlog keeps what sessions' streams have carried, for a client that resumes.
	backlog   *sse.Buffer
	streams   *sse.Hub
	directory *bridge.Directory
}

// NewHandler serves a running bridge.
func NewHandler(running *app.App) *Handler {
	settings := running.Directory.Settings()
	limits := app.EventLimits(settings)
	backlog := sse.NewBuffer(limits)
	return &Handler{
		server:    methods.NewServer(running),
		sessions:  newSessions(running.Directory, backlog),
		backlog:   backlog,
		streams:   sse.NewHub(backlog, limits),
		directory: running.Directory,
	}
}

// Sessions counts the open sessions.
func (h *Handler) Sessions() int { return h.sessions.count() }

// Close ends every session and stream.
func (h *Handler) Close() {
	h.server.Close()
	h.streams.Close()
	h.sessions.closeAll()
}

// post takes a JSON-RPC message from any kind of caller.
func (h *Handler) post(r *httpRequest) error {
	body := r.Body
	if len(body) == 0 {
		body = []byte("{}")
	}
	if err := rawjson.CheckInput(body); err != nil {
		return writeReply(r.Writer, nil, methods.BadRequest(jsonrpc.Errorf(jsonrpc.CodeParse, "%v", err)))
	}
	if rawjson.IsArray(body) {
		return h.postBatch(r, body)
	}
	request, refusal := methods.Parse(body, *r.Caller)
	if refusal != nil {
		return writeReply(r.Writer, request.ID, methods.BadRequest(refusal))
	}
	switch revision := r.header(mcp.HeaderRevision); {
	case request.Method == mcp.Initialize && !request.NamesRevision():
		return h.initialize(r, request) // its body negotiates, whatever the header says
	case r.header(mcp.HeaderSession) != "" && !request.NamesRevision() && revision != mcp.Stateless:
		return h.postInSession(r, request)
	case request.NamesRevision() || revision != "" && !mcp.IsHandshake(revision):
		return h.postStateless(r, request)
	case revision != "":
		r.setRevision(revision)
	}
	return h.postPlain(r, request)
}

func (h *Handler) postPlain(r *httpRequest, request *methods.Request) error {
	if request.IsResponse() || request.IsNotification() {
		return accepted(r.Writer)
	}
	response := newResponse(r, nil)
	return response.finish(request.ID, h.server.Handle(r.HTTP.Context(), request))
}

// initialize may wait for the servers' first start, so its reply can become a stream, whose headers must name the session.
func (h *Handler) initialize(r *httpRequest, request *methods.Request) error {
	response := newResponse(r, nil)
	opened, reply := h.server.Initialize(r.HTTP.Context(), request, func(id string) methods.Outlet {
		response.editHeader(func(header http.Header) { header.Set(mcp.HeaderSession, id) })
		return standalone{h.backlog, id}
	})
	if opened == nil {
		return response.finish(request.ID, reply)
	}
	if err := h.sessions.add(opened, r.Caller, r.header(mcp.HeaderRevision)); err != nil {
		opened.Close()
		response.editHeader(func(header http.Header) { header.Del(mcp.HeaderSession) })
		return response.finish(request.ID, methods.Refusal(fault.From(err)))
	}
	response.editHeader(func(header http.Header) { header.Set(mcp.HeaderRevision, opened.Revision) })
	return response.finish(request.ID, reply)
}

func (h *Handler) postInSession(r *httpRequest, request *methods.Request) error {
	session, err := h.sessions.use(r)
	if err != nil {
		return writeReply(r.Writer, request.ID, methods.Refusal(fault.From(err)))
	}
	defer session.release()
	request.Session = session.Session
	if request.IsResponse() || request.IsNotification() {
		session.Accept(r.HTTP.Context(), request)
		return accepted(r.Writer)
	}
	response := newResponse(r, session)
	request.Out = response
	// A client that leaves may come back to resume, so only its own cancellation ends the request.
	return response.finish(request.ID, h.server.Handle(context.Background(), request))
}

// get opens a session's own stream, or resumes any of its streams.
func (h *Handler) get(r *httpRequest) error {
	session, err := h.sessions.use(r)
	if err != nil {
		return err
	}
	defer session.release()
	key, lastEventID := sse.Key{Owner: session.ID, ID: standaloneStream}, r.HTTP.Header.Get("Last-Event-ID")
	if stream, ok := sse.StreamOf(lastEventID); ok && stream != standaloneStream {
		key.ID = stream
		if !h.backlog.CanResume(key, lastEventID) {
			r.Writer.WriteHeader(http.StatusNoContent) // tells an SSE client to stop trying
			return nil
		}
	}
	// The session ends only with the credential that opened it.
	ctx, cancel := context.WithCancel(r.HTTP.Context())
	defer cancel()
	unwatch := r.Caller.Principal.OnRevocation(cancel)
	defer unwatch()
	return h.streams.Serve(r.Writer, r.HTTP.WithContext(ctx), sse.Reader{
		Key: key, Picked: true, Bare: true, LastEventID: lastEventID, Ended: session.ended, Expired: r.Caller.Principal.Expiry(),
	})
}

// delete ends a session.
func (h *Handler) delete(r *httpRequest) error {
	session, err := h.sessions.use(r)
	if err != nil {
		return err
	}
	h.sessions.remove(session)
	r.Writer.WriteHeader(http.StatusNoContent)
	return nil
}

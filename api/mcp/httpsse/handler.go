// Package httpsse is the HTTP+SSE transport of MCP 2024-11-05: a client holds one stream, and posts its messages beside it.
package httpsse

import (
	"context"
	"net/http"
	"net/url"
	"sync"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Handler serves /sse, and /servers/{name}/sse for each server by itself. It is safe for concurrent use.
type Handler struct {
	app    *app.App
	server *methods.Server
	// streams has each open *stream under its id.
	streams sync.Map
	open    context.Context
	close   context.CancelFunc
}

// NewHandler serves a running bridge.
func NewHandler(running *app.App) *Handler {
	open, cancel := context.WithCancel(context.Background())
	return &Handler{app: running, server: methods.NewServer(running), open: open, close: cancel}
}

// Close ends every stream.
func (h *Handler) Close() { h.close() }

// Mount adds the routes.
func (h *Handler) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	narrow := guard.NarrowToServer(h.app.Directory)
	for _, path := range []string{"/sse", "/servers/:server/sse"} {
		e.GET(path, h.get, append(guards.For(guard.Needs{Org: true, Stream: true, OwnerNode: ownerNode}), narrow)...)
		e.POST(path, h.post, append(guards.For(guard.Needs{Org: true, Body: true, OwnerNode: ownerNode}), narrow)...)
	}
}

func (h *Handler) get(c echo.Context) error {
	id, s := h.app.Node.NewID(), newStream(h.open, guard.Caller(c), httpio.OutboxOf(c.Response()))
	h.streams.Store(id, s)
	defer h.streams.Delete(id)
	public, _ := url.Parse(h.app.Directory.Settings().PublicURL) // the settings have checked it
	s.serve(c.Response(), c.Request(), public.EscapedPath()+c.Request().URL.EscapedPath()+"?sessionId="+id)
	return nil
}

func (h *Handler) find(c echo.Context) (*stream, error) {
	id, caller := c.QueryParam("sessionId"), guard.Caller(c)
	if id == "" { // on this status, a client that knows both transports turns to this one
		c.Response().Header().Set("Allow", http.MethodGet)
		return nil, fault.New(fault.MethodNotAllowed, "open this stream with GET, or use /mcp for Streamable HTTP")
	}
	found, _ := h.streams.Load(id)
	s, ok := found.(*stream)
	isOwn := ok && s.caller.Principal.Owner() == caller.Principal.Owner() && s.caller.Server == caller.Server
	if isOwn && h.app.Directory.Routing().Covers(caller, s.caller.Principal) { // it can answer the session's questions
		return s, nil
	}
	return nil, fault.New(fault.NotFound, "this session is unknown or has ended: open the stream again")
}

func (h *Handler) post(c echo.Context) error {
	s, err := h.find(c)
	if err != nil {
		return err
	}
	body, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	if rawjson.IsArray(body) {
		return h.postBatch(c, s, body)
	}
	request, refusal := methods.Parse(body, *guard.Caller(c))
	request.Session, request.Out = s.session.Load(), s
	switch {
	case refusal != nil:
		return fault.New(fault.BadRequest, "%s", refusal.Message)
	case request.IsResponse() || request.ID == nil:
		if request.Session != nil {
			request.Session.Accept(s.ctx, request)
		}
		return c.NoContent(http.StatusAccepted)
	case request.Method == mcp.Initialize:
		session, reply := h.server.Initialize(s.ctx, request, func(string) methods.Outlet { return unasked{s} })
		s.replaceSession(session)
		s.Send(reply.Bytes(request.ID))
		return c.NoContent(http.StatusAccepted)
	}
	acceptEarly(c)
	s.Send(h.server.Handle(s.ctx, request).Bytes(request.ID))
	return nil
}

func (h *Handler) postBatch(c echo.Context, s *stream, body []byte) error {
	batch, revision := &methods.Batch{Caller: *guard.Caller(c), Session: s.session.Load(), Out: s}, ""
	if batch.Session != nil {
		revision = batch.Session.Revision
	}
	size, refusal := batch.Read(body, revision)
	if refusal != nil {
		return fault.New(fault.BadRequest, "%s", refusal.Message)
	}
	if err := guard.ClaimOf(c).CountAs(size); err != nil {
		return err
	}
	acceptEarly(c)
	s.sendAll(h.server.HandleBatch(s.ctx, batch))
	return nil
}

// acceptEarly answers the POST while its handler goes on, so that the request keeps its share of the limits until it is done.
// The connection is closed, since a next request on it would have to wait that long.
func acceptEarly(c echo.Context) {
	w := c.Response()
	w.Header().Set("Connection", "close")
	w.Header().Set("Content-Length", "0")
	w.WriteHeader(http.StatusAccepted)
	w.Flush()
}

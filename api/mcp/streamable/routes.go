package streamable

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
)

// Mount adds /mcp, and /servers/{name}/mcp for each server by itself.
func (h *Handler) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	add := func(method string, handle echo.HandlerFunc, needs guard.Needs) {
		// The headers are merged first, since ownerNode reads them.
		guarded := append([]echo.MiddlewareFunc{mergeRepeatedHeaders}, guards.For(needs)...)
		e.Add(method, "/mcp", handle, guarded...)
		e.Add(method, "/servers/:server/mcp", handle, append(slices.Clip(guarded), guard.NarrowToServer(h.directory))...)
	}
	add(http.MethodPost, h.postMCP, guard.Needs{Org: true, Body: true, OwnerNode: ownerNode})
	add(http.MethodGet, h.getMCP, guard.Needs{Org: true, Stream: true, OwnerNode: ownerNode})
	add(http.MethodDelete, h.deleteMCP, guard.Needs{Org: true, OwnerNode: ownerNode})
}

// Serves reports whether a path is an MCP endpoint's, whose failures are for WriteError.
func Serves(path string) bool {
	return path == "/mcp" || strings.HasPrefix(path, "/servers/") && strings.HasSuffix(path, "/mcp")
}

// RPCMessage is a JSON-RPC 2.0 message.
type RPCMessage struct {
	JSONRPC string         `json:"jsonrpc" example:"2.0"`
	ID      any            `json:"id"`
	Method  string         `json:"method" example:"tools/list"`
	Params  map[string]any `json:"params"`
} // @name RPCMessage

// RPCReply is a JSON-RPC 2.0 response.
type RPCReply struct {
	JSONRPC string         `json:"jsonrpc" validate:"required"`
	ID      any            `json:"id"`
	Result  map[string]any `json:"result"`
	Error   map[string]any `json:"error"`
} // @name RPCReply

// postMCP takes a JSON-RPC message.
//
//	@Summary     Send a JSON-RPC message
//	@Description MCP over Streamable HTTP. A plain caller needs no handshake, and gets one JSON reply.
//	@ID          bridge:mcp
//	@Tags        MCP
//	@Produce     json,text/event-stream
//	@Param       message body RPCMessage true "The message, or a batch of them: from a plain caller, or in a 2025-03-26 session"
//	@Success     200 {object} RPCReply "The reply"
//	@Success     202 "A notification or a response was accepted"
//	@Failure     400,401,403,404,413,429,500,502,503 {object} RPCReply
//	@Router      /mcp [post]
func (h *Handler) postMCP(c echo.Context) error { return h.post(newRequest(c)) }

// getMCP opens a session's stream.
//
//	@Summary     Open or resume a session's stream
//	@ID          bridge:mcpStream
//	@Tags        MCP
//	@Produce     text/event-stream,json
//	@Param       Mcp-Session-Id header string true "From the reply to initialize"
//	@Param       Last-Event-ID header string false "Resume after this event"
//	@Success     200 {string} string "The stream"
//	@Failure     400,401,403,404,405,500,503 {object} RPCReply
//	@Success     204 "The stream that Last-Event-ID names has ended: do not reconnect"
//	@Router      /mcp [get]
func (h *Handler) getMCP(c echo.Context) error { return h.get(newRequest(c)) }

// deleteMCP ends a session.
//
//	@Summary     End a session
//	@ID          bridge:mcpEnd
//	@Tags        MCP
//	@Param       Mcp-Session-Id header string true "From the reply to initialize"
//	@Success     204 "The session has ended"
//	@Failure     400,401,403,404,405,500,502,503 {object} RPCReply
//	@Router      /mcp [delete]
func (h *Handler) deleteMCP(c echo.Context) error { return h.delete(newRequest(c)) }

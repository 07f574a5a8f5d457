// Package mcpserve answers MCP requests from the gateway, on any transport and in either era.
package mcpserve

import (
	"context"
	"strings"

	"mcpbridge/bridge"
	"mcpbridge/bridge/jsonrpc"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/rawjson"
)

// Outlet takes the messages that go to a client ahead of a reply. It must be safe for concurrent use.
type Outlet interface {
	Send(message []byte)
}

// Request is one JSON-RPC request, and where it came from.
type Request struct {
	jsonrpc.Message
	Caller bridge.Caller
	// Session is set for a handshake caller.
	Session *Session
	// Out is nil for a caller that takes nothing but the reply.
	Out Outlet

	params, meta rawjson.Object
}

// Server answers requests. It is safe for concurrent use.
type Server struct {
	gateway  *bridge.Gateway
	identity []byte
}

// NewServer serves a gateway.
func NewServer(gateway *bridge.Gateway) *Server {
	return &Server{gateway: gateway, identity: mcp.Identity()}
}

// Parse takes the request's params apart. It must come before Handle.
func (r *Request) Parse() *jsonrpc.Error {
	r.params = rawjson.Split(r.Params)
	for _, param := range r.params {
		// Go's encoding/json ignores case, so a server could read "Name" where the gates read "name".
		for _, known := range [...]string{"name", "arguments", "_meta", "uri", "ref", "task", "taskId", "requestState", "inputResponses"} {
			if param.Name == known {
				break
			}
			if strings.EqualFold(param.Name, known) {
				return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params has the key %q: spell it %q", param.Name, known)
			}
		}
	}
	if meta := r.params.Get("_meta"); meta != nil {
		if !rawjson.IsObject(meta) && !rawjson.Absent(meta) {
			return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "_meta must be an object")
		}
		r.params, r.meta = r.params.Without("_meta"), rawjson.Split(meta)
	}
	return nil
}

// IsNotification reports whether the message wants no reply. A plain caller may leave the id off a request.
func (r *Request) IsNotification() bool {
	return r.ID == nil && (r.Session != nil || strings.HasPrefix(r.Method, "notifications/"))
}

// Handle answers a request. For a session's, ctx should not end when the client disconnects.
func (s *Server) Handle(ctx context.Context, r *Request) Reply {
	if r.Session != nil {
		var running *running
		ctx, running = r.Session.begin(ctx, r)
		defer r.Session.end(running)
	} else {
		r.Caller.Client.Capabilities = []byte(mcp.WebCapabilities)
	}
	result, err := s.dispatch(ctx, r)
	if err != nil {
		return s.failure(r, err)
	}
	return Reply{Result: result.Raw}
}

func (s *Server) dispatch(ctx context.Context, r *Request) (mcp.Result, error) {
	switch r.Method {
	case mcp.CallTool:
		return s.callTool(ctx, r)
	case mcp.ListTools:
		return s.listTools(ctx, r)
	case mcp.Ping:
		return empty(), nil
	}
	return mcp.Result{}, jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "unknown method %.100q", r.Method)
}

func empty() mcp.Result { return mcp.Result{Raw: []byte("{}")} }

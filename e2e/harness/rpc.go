package harness

import "net/http"

// AcceptMCP is the Accept header of an MCP client.
const AcceptMCP = "Accept: application/json, text/event-stream"

// Message is a JSON-RPC request or, with a nil id, a notification.
func Message(id any, method string, params any) M {
	m := M{"jsonrpc": "2.0", "method": method}
	if id != nil {
		m["id"] = id
	}
	if params != nil {
		m["params"] = params
	}
	return m
}

// ToolCall is a tools/call request, with a progress token when one is given.
func ToolCall(id any, tool string, args M, progressToken ...any) M {
	params := M{"name": tool}
	if args != nil {
		params["arguments"] = args
	}
	for _, token := range progressToken {
		params["_meta"] = M{"progressToken": token}
	}
	return Message(id, "tools/call", params)
}

// Initialize is the request that opens a session.
func Initialize(revision string, capabilities M) M {
	if capabilities == nil {
		capabilities = M{}
	}
	return Message(0, "initialize", M{
		"protocolVersion": revision, "capabilities": capabilities, "clientInfo": M{"name": "e2e", "version": "1"},
	})
}

// RPC posts one request to /mcp, and wants 200.
func (c *Client) RPC(method string, params any) *Reply {
	c.t.Helper()
	return c.Post("/mcp", Message(1, method, params)).Want(http.StatusOK)
}

// RPCCall runs a tool through /mcp, and wants 200.
func (c *Client) RPCCall(tool string, args M) *Reply {
	c.t.Helper()
	return c.Post("/mcp", ToolCall(1, tool, args)).Want(http.StatusOK)
}

// Session is a client whose requests carry a session's headers.
type Session struct {
	*Client
	ID string
	// Init is the reply to initialize.
	Init *Reply
}

// Session opens a 2025-11-25 session with no capabilities on /mcp.
func (c *Client) Session() *Session {
	c.t.Helper()
	return c.SessionAt("/mcp", "2025-11-25", nil)
}

// SessionAt opens a session with a full handshake.
func (c *Client) SessionAt(path, revision string, capabilities M) *Session {
	c.t.Helper()
	init := c.Post(path, Initialize(revision, capabilities), AcceptMCP).Want(http.StatusOK)
	s := &Session{ID: init.Header.Get("Mcp-Session-Id"), Init: init}
	if s.ID == "" {
		c.t.Fatalf("initialize gave no Mcp-Session-Id: %s", init.Body)
	}
	s.Client = c.With(AcceptMCP, "Mcp-Session-Id: "+s.ID, "MCP-Protocol-Version: "+init.Str("result.protocolVersion"))
	s.Post(path, Message(nil, "notifications/initialized", nil)).Want(http.StatusAccepted)
	return s
}

package methods

import (
	"slices"
	"strings"

	"mcpbridge/bridge"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// gatedParams must be spelt exactly. A server could otherwise read "Name" where the gates read "name".
var gatedParams = []string{"name", "arguments", "_meta", "uri", "ref", "task", "taskId", "requestState", "inputResponses"}

// Outlet takes the messages that go to a client ahead of a reply. It must be safe for concurrent use.
type Outlet interface {
	Send(message []byte)
}

// Request is one JSON-RPC message, and where it came from.
type Request struct {
	jsonrpc.Message
	Caller bridge.Caller
	// Session is set for a handshake caller.
	Session *Session
	// Out is nil for a caller that takes nothing but the reply.
	Out Outlet
	// CheckTool, if set, lets the transport refuse a call once its tool is known.
	CheckTool func(*catalog.Item) error

	params, meta rawjson.Object
	// restarted is for Reply.Restarted.
	restarted string
}

// Parse reads a message from valid JSON. The request is never nil, so that an error can name its id.
func Parse(text []byte, caller bridge.Caller) (*Request, *jsonrpc.Error) {
	message, err := jsonrpc.Parse(text)
	r := &Request{Message: message, Caller: caller}
	if err != nil {
		return r, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%v", err)
	}
	r.params = rawjson.Split(r.Params)
	for _, param := range r.params {
		known := slices.IndexFunc(gatedParams, func(name string) bool { return rawjson.SameName(param.Name, name) })
		if known >= 0 && param.Name != gatedParams[known] {
			return r, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params has the key %q: spell it %q", param.Name, gatedParams[known])
		}
	}
	meta := r.params.Get("_meta")
	if !rawjson.IsObject(meta) && !rawjson.Absent(meta) {
		return r, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "_meta must be an object")
	}
	r.params, r.meta = r.params.Without("_meta"), rawjson.Split(meta)
	return r, nil
}

// Param returns one member of params, or nil.
func (r *Request) Param(name string) []byte { return r.params.Get(name) }

// NamesRevision reports whether _meta does, which makes the request a stateless one.
func (r *Request) NamesRevision() bool { return r.meta.Get(mcp.MetaRevision) != nil }

// IsNotification reports whether the message wants no reply. A plain caller may leave the id off a request.
func (r *Request) IsNotification() bool {
	return r.ID == nil && (r.Session != nil || strings.HasPrefix(r.Method, "notifications/"))
}

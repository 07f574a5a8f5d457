package bridge

import (
	"context"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Operation is something that the bridge does itself and lists as no tool. The gates and the ledger take it for one.
type Operation struct{ tool *catalog.Item }

// NewOperation names an operation "bridge:NAME". annotations are a tool's, as JSON.
func NewOperation(name, annotations string) Operation {
	server := &config.Server{Name: config.BuiltinServer, Builtin: true, Prefix: config.BuiltinServer + ":"}
	definition := rawjson.Build(
		rawjson.Text("name", name), rawjson.Field("inputSchema", []byte(`{"type":"object"}`)),
		rawjson.Field("annotations", []byte(annotations)))
	listing := new(catalog.Listing).With(catalog.Tools, [][]byte{definition})
	fullName := server.Prefix + name
	tool := &catalog.Item{Definition: listing.Items(catalog.Tools)[0], Server: server, Name: fullName, FullName: fullName}
	tool.IsOperation = true
	return Operation{tool}
}

// IsInRolesOf reports whether a principal's roles allow the operation.
func (o Operation) IsInRolesOf(routing *Routing, principal *auth.Principal) bool {
	return routing.Rules.RolesAllow(principal, o.tool)
}

// Call returns the call that has the Gateway run the operation. arguments is a JSON object.
func (o Operation) Call(caller Caller, arguments []byte, run func(context.Context) error) *Call {
	caller.Only = nil // it names listed tools
	call := NewCall(caller, mcp.CallTool, o.tool.Name, rawjson.Object{rawjson.Field("arguments", arguments)})
	call.operation = &boundOperation{o.tool, run}
	return call
}

// boundOperation is the Backend of one call of an Operation.
type boundOperation struct {
	tool *catalog.Item
	run  func(context.Context) error
}

func (b *boundOperation) route(routing *Routing) Route {
	return Route{Routing: routing, Backend: b, Item: b.tool, tool: b.tool, startsWork: true}
}

func (b *boundOperation) Run(ctx context.Context, _ *Call, _ Route) (mcp.Result, error) {
	return mcp.Result{}, b.run(ctx)
}

package mcpserve

import (
	"context"

	"mcpbridge/bridge"
	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/jsonrpc"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/rawjson"
)

type toolListKey struct{}

func (s *Server) listTools(ctx context.Context, r *Request) (mcp.Result, error) {
	view, err := s.gateway.Catalog(ctx, &r.Caller)
	if err != nil {
		return mcp.Result{}, err
	}
	return catalog.Derive(view, toolListKey{}, func() mcp.Result {
		return mcp.NewResult(rawjson.Build(rawjson.Field("tools", catalog.Definitions(view.Items(catalog.Tools)))))
	}), nil
}

func (s *Server) callTool(ctx context.Context, r *Request) (mcp.Result, error) {
	call := newCall(r)
	if call.Name = r.params.Text("name"); call.Name == "" {
		return mcp.Result{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params.name must name a tool")
	}
	switch arguments := r.params.Get("arguments"); {
	case arguments != nil && rawjson.Absent(arguments):
		call.Params = call.Params.Without("arguments") // null is not valid MCP, and it crashes servers on the Go SDK
	case arguments != nil && !rawjson.IsObject(arguments):
		return mcp.Result{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params.arguments must be an object")
	}
	return s.gateway.CallTool(ctx, call)
}

// newCall makes the gateway's call for a request, with the ways back that its caller has.
func newCall(r *Request) *bridge.Call {
	call := &bridge.Call{Caller: r.Caller, Params: r.params, Meta: r.meta.Without(
		mcp.MetaProgress, mcp.MetaRevision, mcp.MetaCapabilities, mcp.MetaClientInfo, mcp.MetaLogLevel, mcp.MetaRelatedTask)}
	out := r.Out
	if out == nil {
		return call
	}
	if token := r.meta.Get(mcp.MetaProgress); !rawjson.Absent(token) {
		call.OnProgress = func(params rawjson.Object) {
			out.Send(jsonrpc.Request(nil, mcp.Progress, params.With(mcp.MetaProgress, token).Bytes()))
		}
	}
	return call
}

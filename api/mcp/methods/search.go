package methods

import (
	"context"

	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/tools/toolsearch"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

type shortListKey struct{ revision string }

func (s *Server) searches(r *Request) bool {
	return toolsearch.Applies(s.app.Directory.Settings(), &r.Caller)
}

func (s *Server) shortList(view *catalog.Catalog, revision string) mcp.Result {
	return catalog.Derive(view, shortListKey{revision}, func() mcp.Result {
		definitions := [][]byte{[]byte(toolsearch.SearchDefinition), []byte(toolsearch.CallDefinition)}
		for _, tool := range toolsearch.Visible(s.app.Directory.Settings(), view.Items(catalog.Tools)) {
			definitions = append(definitions, mcp.ToolForRevision(tool.Exposed, revision))
		}
		return mcp.NewResult(rawjson.Build(rawjson.Field("tools", rawjson.Array(definitions))))
	})
}

func (s *Server) search(ctx context.Context, r *Request) (mcp.Result, error) {
	view, omitted, err := s.view(ctx, r, catalog.Tools)
	if err != nil {
		return mcp.Result{}, err
	}
	found, err := toolsearch.Find(view, r.params.Get("arguments"))
	if err != nil {
		return mcp.ToolResult(fault.From(err).Detail, true), nil
	}
	return mcp.DataResult(rawjson.Split(catalog.ToolList(found)).With("unavailable", omitted.JSON()).Bytes()), nil
}

// unwrapCall turns a call of call_tool into the call that it names, which then passes every gate like any other.
func unwrapCall(r *Request) error {
	name, arguments, err := toolsearch.Unwrap(r.params.Get("arguments"))
	if err != nil {
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%s", fault.From(err).Detail)
	}
	r.params = r.params.With("name", rawjson.Quote(name)).With("arguments", arguments)
	r.CheckTool = toolsearch.RefuseHidden // and no check of headers, since the client mirrors the arguments of the tool that it sees
	return nil
}

package methods

import (
	"context"
	"slices"

	"mcpbridge/bridge"
	"mcpbridge/bridge/exchange"
	"mcpbridge/bridge/tools/toolsearch"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/bridge/wire/repair"
)

// maxListedTasks is a page of tasks/list. Each costs a request to its server.
const maxListedTasks = 100

func (s *Server) callTool(ctx context.Context, r *Request) (mcp.Result, error) {
	if s.searches(r) {
		switch r.params.Text("name") {
		case toolsearch.Search:
			return s.search(ctx, r)
		case toolsearch.Call:
			if err := unwrapCall(r); err != nil {
				return mcp.Result{}, err
			}
		}
	}
	switch arguments := r.params.Get("arguments"); {
	case arguments != nil && rawjson.Absent(arguments):
		r.params = r.params.Without("arguments") // null is not valid MCP, and it crashes servers on the Go SDK
	case arguments != nil && !rawjson.IsObject(arguments):
		return mcp.Result{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "params.arguments must be an object")
	}
	return s.toolResult(ctx, r, "name")
}

// toolResult is named for a request that a tool's result answers, which it gives in the form of the client's revision.
func (s *Server) toolResult(ctx context.Context, r *Request, param string) (mcp.Result, error) {
	result, err := s.named(ctx, r, param)
	if err == nil && r.Session != nil {
		result = mcp.ResultForRevision(result, r.Session.Revision)
	}
	return result, err
}

// named makes a call that one string of its params addresses.
func (s *Server) named(ctx context.Context, r *Request, param string) (mcp.Result, error) {
	call := newCall(r, r.params.Text(param))
	if call.Name == "" {
		return mcp.Result{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%s needs a string as params.%s", r.Method, param)
	}
	do := s.app.Gateway.Do
	if call.Method == mcp.CallTool && call.Connection != "" {
		do = s.app.Jobs.Follow
	}
	result, err := do(ctx, call)
	if isClient := r.Session != nil || r.Caller.Stateless(); err == nil && isClient {
		result = repair.Result(call.Method, result)
	}
	return result, err
}

func (s *Server) listTasks(ctx context.Context, r *Request) (mcp.Result, error) {
	tasks, cursor := s.app.Tasks.List(&r.Caller), r.params.Text("cursor")
	start := slices.IndexFunc(tasks, func(task *exchange.Task) bool { return task.ID == cursor }) + 1
	if cursor != "" && start == 0 {
		return mcp.Result{}, fault.New(fault.InvalidArguments, "the cursor is unknown: list again from the start")
	}
	end := min(start+maxListedTasks, len(tasks))
	var listed [][]byte
	for _, task := range tasks[start:end] {
		if state, err := s.app.Gateway.Do(ctx, bridge.NewCall(r.Caller, mcp.GetTask, task.ID, nil)); err == nil {
			listed = append(listed, state.Raw)
		}
	}
	page := rawjson.Object{rawjson.Field("tasks", rawjson.Array(listed))}
	if end < len(tasks) {
		page = append(page, rawjson.Text("nextCursor", tasks[end-1].ID))
	}
	return mcp.NewResult(page.Bytes()), nil
}

func newCall(r *Request, name string) *bridge.Call {
	call := bridge.NewCall(r.Caller, r.Method, name, r.params)
	call.CheckTool = r.CheckTool
	call.Meta = r.meta.Without(mcp.MetaProgress, mcp.MetaRevision, mcp.MetaCapabilities,
		mcp.MetaClientInfo, mcp.MetaLogLevel, mcp.MetaRelatedTask)
	call.Sink = clientSink{request: r}
	return call
}

// clientSink turns what a running call says into messages to its MCP client.
type clientSink struct {
	bridge.Silent
	request *Request
}

func (s clientSink) Progress(params rawjson.Object) {
	if token := s.request.meta.Get(mcp.MetaProgress); !rawjson.Absent(token) && s.request.Out != nil {
		s.request.Out.Send(jsonrpc.Request(nil, mcp.Progress, params.With(mcp.MetaProgress, token).Bytes()))
	}
}

func (s clientSink) Log(params rawjson.Object) {
	if s.request.Out != nil {
		s.request.Out.Send(jsonrpc.Request(nil, mcp.LogMessage, params.Bytes()))
	}
}

func (s clientSink) Restarted(server string) { s.request.restarted = server }

func (s clientSink) Ask(ctx context.Context, requests rawjson.Object) (rawjson.Object, error) {
	if s.request.Session == nil || s.request.Out == nil {
		return s.Silent.Ask(ctx, requests)
	}
	return s.request.Session.askAll(ctx, s.request.Out, requests)
}

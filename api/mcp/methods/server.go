// Package methods answers MCP requests from the gateway, on any transport and in either era.
package methods

import (
	"context"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// streamEvents is the request of the Events extension that is answered with notifications.
const streamEvents = "events/stream"

// Server answers requests. It is safe for concurrent use.
type Server struct {
	app *app.App
	// open ends with Close.
	open  context.Context
	close context.CancelFunc
}

// NewServer serves a running bridge.
func NewServer(app *app.App) *Server {
	open, cancel := context.WithCancel(context.Background())
	return &Server{app: app, open: open, close: cancel}
}

// Close ends every subscriptions/listen with its result.
func (s *Server) Close() { s.close() }

// Handle answers a request. For a session's, ctx should not end when the client disconnects.
func (s *Server) Handle(ctx context.Context, r *Request) (reply Reply) {
	// Batches and stdio run each request on a goroutine that nothing else guards.
	var panicked error
	defer func() {
		if panicked != nil {
			reply = failure(r, panicked)
		}
		reply.Restarted = r.restarted
	}()
	defer fault.Recover(&panicked)
	switch {
	case r.Caller.Stateless():
		return s.handleStateless(ctx, r)
	case r.Session != nil:
		var end func()
		ctx, end = r.Session.begin(ctx, r)
		defer end()
	default:
		r.Caller.Client.Capabilities = []byte(mcp.WebCapabilities)
	}
	result, err := s.dispatchOlder(ctx, r)
	if err != nil {
		return failure(r, err)
	}
	return Reply{Result: result.Raw}
}

// dispatchOlder adds the methods that the stateless revision has dropped.
func (s *Server) dispatchOlder(ctx context.Context, r *Request) (mcp.Result, error) {
	switch r.Method {
	case mcp.Ping:
		return empty(), nil
	case mcp.SetLogLevel, mcp.Subscribe, mcp.Unsubscribe:
		if r.Session == nil {
			return mcp.Result{}, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%s needs a session: send initialize first", r.Method)
		}
		return empty(), r.Session.change(ctx, r)
	case mcp.TaskResult:
		return s.toolResult(ctx, r, "taskId")
	case mcp.ListTasks:
		return s.listTasks(ctx, r)
	}
	return s.dispatch(ctx, r)
}

// dispatch has the methods of both eras.
func (s *Server) dispatch(ctx context.Context, r *Request) (mcp.Result, error) {
	switch r.Method {
	case mcp.CallTool:
		return s.callTool(ctx, r)
	case mcp.ListTools, mcp.ListPrompts, mcp.ListResources, mcp.ListTemplates:
		return s.list(ctx, r)
	case mcp.GetPrompt:
		result, err := s.named(ctx, r, "name")
		if err == nil && r.Session != nil {
			result = mcp.PromptForRevision(result, r.Session.Revision)
		}
		return result, err
	case mcp.ReadResource:
		return s.readResource(ctx, r)
	case mcp.ListSkills, mcp.GetSkill, mcp.ReadDirectory:
		return s.skills(ctx, r)
	case mcp.GetTask, mcp.CancelTask:
		return s.named(ctx, r, "taskId")
	}
	if r.Method == streamEvents {
		return mcp.Result{}, jsonrpc.Errorf(jsonrpc.CodeMethodNotFound, "the bridge does not pass on pushed events: poll for them")
	}
	if r.Method != mcp.Complete && !bridge.IsExtension(r.Method) {
		return mcp.Result{}, bridge.UnknownMethod(r.Method)
	}
	return s.app.Gateway.Do(ctx, newCall(r, ""))
}

var listedBy = map[string]catalog.Kind{
	mcp.ListTools: catalog.Tools, mcp.ListPrompts: catalog.Prompts,
	mcp.ListResources: catalog.Resources, mcp.ListTemplates: catalog.Templates,
}

func (s *Server) list(ctx context.Context, r *Request) (mcp.Result, error) {
	kind := listedBy[r.Method]
	view, omitted, err := s.view(ctx, r, kind)
	if err != nil {
		return mcp.Result{}, err
	}
	if kind == catalog.Tools {
		s.app.Expect(&r.Caller, "")
	}
	if kind == catalog.Tools && s.searches(r) {
		return withOmissions(s.shortList(view, r.Caller.Revision), omitted), nil
	}
	page, err := view.Page(kind, r.params.Text("cursor"), r.Caller.Revision)
	return withOmissions(page, omitted), err
}

// view returns what a client may see, and the servers that are missing from it.
func (s *Server) view(ctx context.Context, r *Request, kind catalog.Kind) (*catalog.Catalog, bridge.Omissions, error) {
	s.app.Directory.AwaitStartForClient(ctx, &r.Caller)
	return s.app.Directory.List(ctx, &r.Caller, kind)
}

// withOmissions has a result's _meta name the servers that it leaves out.
func withOmissions(result mcp.Result, omitted bridge.Omissions) mcp.Result {
	if omitted == nil {
		return result
	}
	meta := rawjson.Build(rawjson.Field("mcp-bridge/unavailable", omitted.JSON()), rawjson.Field(mcp.MetaServerInfo, mcp.Identity()))
	return mcp.NewResult(result.Fields.With("_meta", meta).Bytes())
}

func empty() mcp.Result { return mcp.Result{Raw: []byte("{}")} }

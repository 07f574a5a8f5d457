package functions

import (
	"github.com/labstack/echo/v4"

	"mcpbridge/api/async"
	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/tools/fileargs"
	"mcpbridge/bridge/tools/toolsearch"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

type namesKey struct{}

func (h Handler) call(c echo.Context) error {
	if c.Param("name") == toolsearch.Search && h.searches(c) {
		return h.search(c)
	}
	preferred := async.ReadPreferences(c.Request().Header["Prefer"])
	key, err := async.IdempotencyKey(c.Request().Header)
	if err != nil {
		return err
	}
	length, err := maxLengthOf(c)
	if err != nil {
		return err
	}
	call, tool, err := h.callOf(c, preferred.Async)
	if err != nil {
		return err
	}
	ctx := c.Request().Context()
	attach := func() error { return h.attachFiles(c, call, tool) }
	if !preferred.Async && key == "" && !wantsExcerpts(c) {
		if err := attach(); err != nil {
			return err
		}
		call.Sink = guard.PlainSink(c)
		result, err := h.Gateway.Do(ctx, call)
		return replyValue(c, result, err)
	}
	job, err := h.Jobs.StartPrepared(ctx, call, key, attach)
	if err != nil {
		return err
	}
	if preferred.Async {
		return async.Accept(ctx, c.Response(), job, preferred)
	}
	result, err := job.Outcome(ctx)
	if ctx.Err() != nil && key == "" { // nobody can come back for it
		_ = job.Cancel(call.Principal) // it runs here
	}
	guard.MarkRestarted(c.Response().Header(), job.ServerRestarted())
	if err == nil && wantsExcerpts(c) {
		return h.replyExcerpt(c, job, 0, length)
	}
	return replyValue(c, result, err)
}

// callOf turns what a model has written into the call that it means. The tool is nil if there is none of that name.
func (h Handler) callOf(c echo.Context, inBackground bool) (*bridge.Call, *catalog.Item, error) {
	caller, name := guard.Caller(c), c.Param("name")
	arguments, err := guard.JSONBody(c)
	isWrapped := name == toolsearch.Call && h.searches(c)
	if err == nil && isWrapped {
		name, arguments, err = toolsearch.Unwrap(arguments)
		if rawjson.Absent(arguments) {
			arguments = []byte("{}")
		}
	}
	if err != nil {
		return nil, nil, err
	}
	caller.Client.Capabilities = []byte(mcp.SilentCapabilities) // so that a tool which would ask takes its other way
	if inBackground {
		caller.Client.Capabilities = []byte(mcp.WebCapabilities)
	}
	tool := h.find(c, name)
	if tool != nil {
		arguments = restoreNames(h.Directory.Routing().View(caller), tool, arguments)
		name, arguments = tool.Name, tool.Input.Convert(arguments)
	}
	call, err := bridge.NewWebCall(*caller, mcp.CallTool, name, arguments)
	if err != nil {
		return nil, nil, err
	}
	call.Client, call.Background = caller.Client, inBackground
	if isWrapped {
		call.CheckTool = toolsearch.RefuseHidden
	}
	return call, tool, nil
}

// attachFiles puts files in the place of a call's references.
func (h Handler) attachFiles(c echo.Context, call *bridge.Call, tool *catalog.Item) error {
	if tool == nil || !fileargs.MayHold(call.Arguments()) {
		return nil
	}
	files := &attacher{Handler: h, c: c, size: int64(len(call.Arguments()))}
	arguments, err := fileargs.Replace(tool.Exposed, call.Arguments(), files.encode)
	if err != nil {
		return err
	}
	call.Params = call.Params.With("arguments", arguments)
	return nil
}

// find returns the tool of a function's name. Where there is none, the Gateway says why and records it.
func (h Handler) find(c echo.Context, name string) *catalog.Item {
	tool, err := h.Directory.Tool(c.Request().Context(), guard.Caller(c), name)
	if !fault.Is(err, fault.UnknownTool) {
		return tool
	}
	view := h.Directory.Routing().View(guard.Caller(c))
	return catalog.Derive(view, namesKey{}, func() map[string]*catalog.Item {
		byName := map[string]*catalog.Item{}
		for _, tool := range view.ForModel() {
			byName[tool.FunctionName()] = tool
		}
		return byName
	})[name]
}

func replyValue(c echo.Context, result mcp.Result, err error) error {
	if fault.Is(err, fault.InputRequired) {
		return fault.New(fault.InputRequired, "the call asks a question, which this request cannot answer: "+
			"send Prefer: respond-async, and answer at /calls/{id}/input")
	}
	if err != nil {
		return err
	}
	if failure := fault.OfTool(result); failure != nil {
		return failure
	}
	return reply(c, valueOf(result))
}

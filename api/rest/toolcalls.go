package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/async"
	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

const namedCallPath = "/tools/call"

// ToolCalls runs tools.
type ToolCalls struct {
	Gateway   *bridge.Gateway
	Jobs      *jobs.Runner
	Hub       *sse.Hub
	Directory *bridge.Directory
}

// Mount adds the routes.
func (h ToolCalls) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	guarded := append(guards.For(guard.Needs{Org: true, Body: true, OwnerNode: ownerNode}), narrowToView(h.Directory))
	e.POST("/tools/:name", h.callTool, guarded...)
	e.POST(namedCallPath, h.callByName, guarded...)
}

// callTool runs a tool with the body as its arguments.
//
//	@Summary     Call a tool
//	@Description The body is the tool's arguments, which are checked against its `inputSchema`. \
//	@Description With `Accept: text/event-stream` alone, the reply is the call's own events.
//	@ID          bridge:callTool
//	@Tags        Tools
//	@Param       name path string true "The tool's name"
//	@Param       X-Connection-Id header string false "Report progress and the result to `/events/{id}` too"
//	@Param       arguments body map[string]any false "The arguments"
//	@Success     200 {object} ToolResult
//	@Param       Prefer header string false "`respond-async` runs the call in the background. With `wait=SECONDS`, a quick one ends first"
//	@Param       Idempotency-Key header string false "A repeat with this key gives the first call's outcome, and runs nothing"
//	@Success     202 {object} CallDocument "The call runs in the background: follow `Location`"
//	@Failure     409 {object} Problem "conflict: the outcome for this Idempotency-Key is no longer kept"
//	@Failure     404 {object} Problem "unknown_tool"
//	@Failure     422 {object} Problem "invalid_arguments: `errors` says what is wrong, and where"
//	@Failure     424 {object} Problem "tool_error (see `result`) or input_required (see `requests`)"
//	@Failure     429 {object} Problem "rate_limited"
//	@Failure     502 {object} Problem "server_failed or server_error"
//	@Failure     504 {object} Problem "timeout"
//	@Failure     403 {object} Problem "forbidden, or denied by a gate (see `rule`)"
//	@Failure     499 {object} Problem "cancelled: the call was cancelled while this request waited for it"
//	@Failure     500 {object} Problem "internal: the audit ledger could not be written, or the bridge failed. The tool may have run"
//	@Router      /tools/{name} [post]
func (h ToolCalls) callTool(c echo.Context) error {
	arguments, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	return h.runTool(c, c.Param("name"), arguments, func(result mcp.Result) error {
		if failure := fault.OfTool(result); failure != nil {
			return failure
		}
		return reply(c, http.StatusOK, result.Raw)
	})
}

// runTool makes a REST call in the way that its headers ask for. finish writes the reply of one that is waited for.
func (h ToolCalls) runTool(c echo.Context, name string, arguments []byte, finish func(mcp.Result) error) error {
	call, err := bridge.NewWebCall(*guard.Caller(c), mcp.CallTool, name, arguments)
	if err != nil {
		return err
	}
	ctx, header := c.Request().Context(), c.Request().Header
	preferred := async.ReadPreferences(header["Prefer"])
	call.Background = preferred.Async
	streams := !call.Background && wantsStream(header)
	if !call.Background && !streams && header["Idempotency-Key"] == nil {
		call.Sink = guard.PlainSink(c)
		do := h.Gateway.Do
		if call.Connection != "" {
			do = h.Jobs.Follow // which reports to the connection as it calls Do
		}
		result, err := do(ctx, call)
		if err != nil {
			return err
		}
		return finish(result)
	}

	key, err := async.IdempotencyKey(header)
	if err != nil {
		return err
	}
	if streams {
		return h.streamCall(c, call, key)
	}
	// A call with a key outlives a lost connection too, so that its retry finds the outcome.
	started, err := h.Jobs.Start(ctx, call, key)
	if err != nil {
		return err
	}
	if !call.Background {
		result, err := started.Outcome(ctx)
		guard.MarkRestarted(c.Response().Header(), started.ServerRestarted())
		if err != nil {
			return err
		}
		return finish(result)
	}
	return async.Accept(ctx, c.Response(), started, preferred)
}

// NamedCall is the body of /tools/call.
type NamedCall struct {
	ToolName string         `json:"tool_name" validate:"required"`
	Args     map[string]any `json:"args" extensions:"x-nullable"`
} // @name NamedCall

// NamedCallReply is the reply of /tools/call, whether the call succeeded or not.
type NamedCallReply struct {
	Content []ContentBlock `json:"content" validate:"required"`
	// The result's _meta. A failure adds error_type, which is the code of a problem document.
	Meta              map[string]any `json:"meta" validate:"required"`
	IsError           bool           `json:"isError" validate:"required"`
	StructuredContent any            `json:"structured_content"`
	// The structured content, or a lone text block that is JSON.
	Data any `json:"data"`
	// With a failure, as in a problem document, so that one error handler serves every route.
	Code   string `json:"code"`
	Detail string `json:"detail"`
} // @name NamedCallReply

// callByName runs the tool that the body names.
//
//	@Summary     Call a tool by name
//	@Description Every reply has one shape. A tool's own error is 200, with `isError`.
//	@ID          bridge:callByName
//	@Tags        Tools
//	@Param       X-Connection-Id header string false "Report progress and the result to `/events/{id}` too"
//	@Param       Prefer header string false "`respond-async` runs the call in the background. With `wait=SECONDS`, a quick one ends first"
//	@Param       Idempotency-Key header string false "A repeat with this key gives the first call's outcome, and runs nothing"
//	@Param       call body NamedCall true "The tool and its arguments"
//	@Success     200 {object} NamedCallReply
//	@Success     202 {object} CallDocument "With Prefer: respond-async"
//	@Failure     400,401,403,404,409,413,422,424,429,499,500,502,503,504 {object} NamedCallReply
//	@Router      /tools/call [post]
func (h ToolCalls) callByName(c echo.Context) error {
	name, arguments, err := readNamedCall(c)
	if err != nil {
		return err
	}
	return h.runTool(c, name, arguments, func(result mcp.Result) error { return reply(c, http.StatusOK, namedCallReply(result)) })
}

func readNamedCall(c echo.Context) (name string, arguments []byte, err error) {
	const form = `{"tool_name": "...", "args": {...}}`
	body, err := guard.JSONBody(c)
	if err != nil {
		return "", nil, err
	}
	fields := rawjson.Split(body)
	name = fields.Text("tool_name")
	if name == "" {
		return "", nil, fault.New(fault.BadRequest, "the body needs a tool_name: send %s", form)
	}
	// "arguments" in place of "args" would otherwise run the tool with none.
	if others := fields.Without("tool_name", "args"); len(others) > 0 {
		return "", nil, fault.New(fault.BadRequest, "the body has the unknown key %.60q: send %s", others[0].Name, form)
	}
	arguments = fields.Get("args")
	if rawjson.Absent(arguments) {
		arguments = []byte("{}")
	}
	return name, arguments, nil
}

func namedCallReply(result mcp.Result) []byte {
	content, structured := result.Fields.Get("content"), result.Fields.Get("structuredContent")
	if rawjson.Absent(content) {
		content = []byte("[]")
	}
	if rawjson.Absent(structured) {
		structured = nil
	}
	meta := rawjson.Split(result.Fields.Get("_meta"))
	if result.IsError() {
		meta = meta.With("error_type", rawjson.Quote(string(fault.ToolError)))
	}
	return rawjson.Build(rawjson.Field("content", content), rawjson.Field("meta", meta.Bytes()),
		rawjson.Field("isError", rawjson.Marshal(result.IsError())),
		rawjson.Field("structured_content", structured), rawjson.Field("data", result.Data()))
}

func namedCallFailure(failure *fault.Error) []byte {
	meta := append(rawjson.Object{rawjson.Text("error_type", string(failure.Code))}, failure.Extras()...)
	return rawjson.Build(rawjson.Field("content", mcp.TextContent(failure.Detail)), rawjson.Field("meta", meta.Bytes()),
		rawjson.Field("isError", []byte("true")), rawjson.Text("code", string(failure.Code)), rawjson.Text("detail", failure.Detail))
}

package fault

import (
	"cmp"
	"math"
	"net/http"

	"mcpbridge/bridge/wire/rawjson"
)

// statusClientClosed is nginx's status for a caller who left.
const statusClientClosed = 499

var statuses = map[Code]int{
	BadRequest:        http.StatusBadRequest,
	Unauthorized:      http.StatusUnauthorized,
	Forbidden:         http.StatusForbidden,
	Denied:            http.StatusForbidden,
	NotFound:          http.StatusNotFound,
	UnknownTool:       http.StatusNotFound,
	MethodNotAllowed:  http.StatusMethodNotAllowed,
	Conflict:          http.StatusConflict,
	TooLarge:          http.StatusRequestEntityTooLarge,
	InvalidArguments:  http.StatusUnprocessableEntity,
	ToolError:         http.StatusFailedDependency,
	InputRequired:     http.StatusFailedDependency,
	SignInRequired:    http.StatusFailedDependency,
	RateLimited:       http.StatusTooManyRequests,
	Cancelled:         statusClientClosed,
	ServerFailed:      http.StatusBadGateway,
	ServerError:       http.StatusBadGateway,
	Overloaded:        http.StatusServiceUnavailable,
	ServerUnavailable: http.StatusServiceUnavailable,
	ServerStarting:    http.StatusServiceUnavailable,
	Timeout:           http.StatusGatewayTimeout,
}

// Status is the HTTP status that REST gives the error.
func (e *Error) Status() int { return cmp.Or(statuses[e.Code], http.StatusInternalServerError) }

// RetrySeconds is the value for Retry-After, or 0 when trying again is not the way out.
func (e *Error) RetrySeconds() int {
	if status := e.Status(); status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return 0
	}
	return max(1, int(math.Ceil(e.RetryAfter.Seconds())))
}

// Problem returns the members of the error's RFC 9457 document.
func (e *Error) Problem() rawjson.Object {
	title := http.StatusText(e.Status())
	if e.Code == Cancelled {
		title = "Cancelled"
	}
	return append(rawjson.Object{
		rawjson.Text("type", "about:blank"),
		rawjson.Text("title", title),
		rawjson.Field("status", rawjson.Int(int64(e.Status()))),
		rawjson.Text("code", string(e.Code)),
		rawjson.Text("detail", e.Detail),
	}, e.Extras()...)
}

// Extras returns the members that only some codes have.
func (e *Error) Extras() rawjson.Object {
	violations := e.Violations
	if violations == nil && e.Code == InvalidArguments {
		violations = rawjson.Array([][]byte{rawjson.Build(rawjson.Text("pointer", ""), rawjson.Text("message", e.Detail))})
	}
	extras := rawjson.Object{rawjson.Field("errors", violations), rawjson.Field("result", e.Result), rawjson.Field("requests", e.Requests)}
	if e.Server != "" {
		extras = append(extras, rawjson.Text("server", e.Server))
	}
	if e.Rule != "" {
		extras = append(extras, rawjson.Text("rule", e.Rule))
	}
	if seconds := e.RetrySeconds(); seconds > 0 {
		extras = append(extras, rawjson.Field("retry_after", rawjson.Int(int64(seconds))))
	}
	if e.RPC != nil {
		extras = append(extras, rawjson.Field("error", e.RPC.Bytes()))
	}
	return extras
}

package rest

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/httpio"
	"mcpbridge/api/mcp/streamable"
	"mcpbridge/api/oauth"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// Errors answers the requests that fail. OAuth is nil when it is off.
type Errors struct{ OAuth *oauth.Resource }

// Write is the one place where a failure becomes a reply, in the form of the route that it happened on.
func (h Errors) Write(err error, c echo.Context) {
	w, r := c.Response(), c.Request()
	if w.Committed {
		return
	}
	failure := fault.From(err)
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		failure = fault.New(fault.NotFound, "there is no route %.200q: /docs lists them", r.URL.Path)
		if routing.Code == http.StatusMethodNotAllowed {
			failure = fault.New(fault.MethodNotAllowed, "%.200s takes %s, not %.20s", r.URL.Path, w.Header().Get("Allow"), r.Method)
		}
	}
	if seconds := failure.RetrySeconds(); seconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	if challenge := h.challenge(r, failure); challenge != "" {
		w.Header().Set("WWW-Authenticate", challenge)
	}
	switch path := r.URL.Path; {
	case streamable.Serves(path):
		streamable.WriteError(w, failure)
	case path == namedCallPath && r.Method == http.MethodPost:
		httpio.Reply(w, failure.Status(), httpio.JSON, namedCallFailure(failure))
	default:
		httpio.Reply(w, failure.Status(), "application/problem+json", problemOf(failure, w.Header()))
	}
}

// problemOf repeats the request's id, since a page or a model sees no header.
func problemOf(failure *fault.Error, header http.Header) []byte {
	return append(failure.Problem(), rawjson.Text("request_id", header.Get(echo.HeaderXRequestID))).Bytes()
}

func (h Errors) challenge(r *http.Request, failure *fault.Error) string {
	switch {
	case h.OAuth != nil:
		return h.OAuth.Challenge(r, failure)
	case failure.Code == fault.Unauthorized:
		return "Bearer"
	}
	return ""
}

// Problem is an RFC 9457 problem document.
type Problem struct {
	Type   string `json:"type" validate:"required"`
	Title  string `json:"title" validate:"required"`
	Status int    `json:"status" validate:"required"`
	// A stable name for the kind of failure, such as unknown_tool or invalid_arguments.
	Code string `json:"code" validate:"required"`
	// The cause, and the way out.
	Detail string `json:"detail" validate:"required"`
	// The id that the log, the ledger and the trace have too.
	RequestID string `json:"request_id"`
	// With denied: the gate that denied the call.
	Rule string `json:"rule"`
	// With sign_in_required: the server at which the caller needs an account.
	Server string `json:"server"`
	// With 429 and 503: the seconds of Retry-After, for a call's document or event, which has no headers.
	RetryAfter int `json:"retry_after"`
	// With invalid_arguments: what is wrong, and where.
	Errors []Violation `json:"errors"`
	// With tool_error: the tool's whole result.
	Result map[string]any `json:"result"`
	// With input_required: the tool's questions, as MCP inputRequests.
	Requests map[string]any `json:"requests"`
	// The JSON-RPC error, where there is one.
	Error map[string]any `json:"error"`
} // @name Problem

// Violation is one thing wrong with the arguments.
type Violation struct {
	// A JSON pointer into the arguments.
	Pointer string `json:"pointer" validate:"required"`
	Message string `json:"message" validate:"required"`
} // @name Violation

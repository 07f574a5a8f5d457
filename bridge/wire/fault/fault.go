// Package fault is the typed error that every surface turns into its own form.
package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcpbridge/bridge/wire/jsonrpc"
)

// Code is a stable name for a kind of failure.
type Code string

// The codes that callers see.
const (
	BadRequest        Code = "bad_request"
	Unauthorized      Code = "unauthorized"
	Forbidden         Code = "forbidden"
	Denied            Code = "denied"
	NotFound          Code = "not_found"
	UnknownTool       Code = "unknown_tool"
	MethodNotAllowed  Code = "method_not_allowed"
	Conflict          Code = "conflict"
	TooLarge          Code = "too_large"
	InvalidArguments  Code = "invalid_arguments"
	ToolError         Code = "tool_error"
	InputRequired     Code = "input_required"
	SignInRequired    Code = "sign_in_required"
	RateLimited       Code = "rate_limited"
	Cancelled         Code = "cancelled"
	Internal          Code = "internal"
	ServerFailed      Code = "server_failed"
	ServerError       Code = "server_error"
	Overloaded        Code = "overloaded"
	ServerUnavailable Code = "server_unavailable"
	ServerStarting    Code = "server_starting"
	Timeout           Code = "timeout"
)

// Error is a failure with its cause in words, and the details that its code calls for.
type Error struct {
	Code   Code
	Detail string
	// Rule names the gate that denied a call.
	Rule string
	// Exhausted names the limit at which a server was ended: fuel, memory or time.
	Exhausted string
	// Server names the server that wants a sign-in, or is not running.
	Server string
	// WantsSecrets says that it wants the user's own keys instead, and SecretsRefused that it has refused those that they have.
	WantsSecrets, SecretsRefused bool
	RetryAfter                   time.Duration
	// Violations, Result and Requests are raw JSON for InvalidArguments, ToolError and InputRequired.
	Violations []byte
	Result     []byte
	Requests   []byte
	// RPC is the JSON-RPC form, where a server or the protocol fixes it.
	RPC *jsonrpc.Error
}

// New makes an Error.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// RoleRule is the Rule of a denial that another role would lift.
const RoleRule = "role"

// Exhausted is the end of a server at one of its limits.
func Exhausted(limit, format string, args ...any) *Error {
	failure := New(ServerFailed, format, args...)
	failure.Exhausted = limit
	return failure
}

func (e *Error) Error() string { return e.Detail }

// From returns err as an Error.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok {
		if rpc.Code == jsonrpc.CodeInvalidParams {
			return &Error{Code: InvalidArguments, Detail: rpc.Message, RPC: rpc}
		}
		return &Error{Code: ServerError, Detail: rpc.Error(), RPC: rpc}
	}
	switch {
	case errors.Is(err, context.Canceled):
		return New(Cancelled, "the call was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "the request timed out")
	}
	return New(Internal, "%v", err)
}

// Is reports whether err is an Error with the given code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

package methods

import (
	"net/http"
	"slices"

	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Reply is the outcome of a request: a result, an error, or with neither, a cancelled request that gets no response.
type Reply struct {
	// Head, if set, is the start of the result, which Result continues.
	Head, Result []byte
	Error        *jsonrpc.Error
	// Status is the HTTP status where that is not 200, and RetrySeconds its Retry-After.
	Status       int
	RetrySeconds int
	// Restarted names the server if this is the first reply from the caller's new process of it.
	Restarted string
}

// Parts returns the response in pieces, so that a large result is never copied. It is nil for a cancelled request.
func (r Reply) Parts(id []byte) [][]byte {
	switch {
	case r.Error != nil:
		return [][]byte{jsonrpc.Failure(id, r.Error)}
	case r.Result != nil:
		return [][]byte{append(jsonrpc.AppendResultHead(nil, id), r.Head...), r.Result, []byte("}")}
	}
	return nil
}

// Bytes is Parts in one piece.
func (r Reply) Bytes(id []byte) []byte { return slices.Concat(r.Parts(id)...) }

func failure(r *Request, err error) Reply {
	failure := fault.From(err)
	if r.Session != nil && failure.RPC != nil && failure.RPC.Code == mcp.CodeURLElicitation {
		r.Session.noteVisits(failure.RPC)
	}
	switch failure.Code {
	case fault.Cancelled:
		return Reply{}
	case fault.Denied, fault.Timeout, fault.InputRequired, fault.SignInRequired:
		// As a result, the reason reaches the model, which can then correct itself.
		if r.Method == mcp.CallTool && failure.RPC == nil {
			return Reply{Result: mcp.ToolResult(failure.Detail, true).Raw}
		}
	case fault.Unauthorized, fault.Forbidden, fault.RateLimited, fault.Overloaded, fault.ServerUnavailable, fault.ServerStarting:
		return Refusal(failure)
	}
	return Reply{Error: rpcError(failure)}
}

// Refusal is the reply to a failure that HTTP has a status for.
func Refusal(failure *fault.Error) Reply {
	return Reply{Error: rpcError(failure), Status: failure.Status(), RetrySeconds: failure.RetrySeconds()}
}

// BadRequest is the reply to a message that breaks the protocol.
func BadRequest(failure *jsonrpc.Error) Reply {
	return Reply{Error: failure, Status: http.StatusBadRequest}
}

func rpcError(failure *fault.Error) *jsonrpc.Error {
	if failure.RPC != nil {
		return failure.RPC
	}
	code := jsonrpc.CodeInternal
	switch failure.Code {
	case fault.Unauthorized, fault.Forbidden, fault.Denied:
		code = mcp.CodeUnauthorized
	case fault.RateLimited:
		code = mcp.CodeRateLimited
	case fault.BadRequest, fault.TooLarge, fault.NotFound, fault.MethodNotAllowed, fault.Conflict:
		code = jsonrpc.CodeInvalidRequest
	case fault.InvalidArguments:
		code = jsonrpc.CodeInvalidParams
	}
	data := append(rawjson.Object{rawjson.Text("code", string(failure.Code))}, failure.Extras()...)
	return &jsonrpc.Error{Code: code, Message: failure.Detail, Data: data.Bytes()}
}

package upstream

import (
	"context"
	"time"

	"mcpbridge/bridge/wire/jsonrpc"
)

// Question is a request from a server with a handshake.
type Question struct {
	Method string
	Params []byte

	router *Router
	id     []byte
	// open ends when the server no longer waits for an answer.
	open context.Context
	end  context.CancelFunc

	// The rest belongs to the Router. candidates are the calls that can have asked, until call is known.
	candidates []*runningCall
	timer      *time.Timer
	call       *runningCall
}

// IsOpen reports whether the server still waits for an answer.
func (q *Question) IsOpen() bool { return q.open.Err() == nil }

// Context returns a context that also ends when the question is closed.
func (q *Question) Context(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	stop := context.AfterFunc(q.open, cancel)
	context.AfterFunc(ctx, func() { stop() })
	return ctx, cancel
}

// Answer gives the server its result. Only the first Answer or Refuse counts.
func (q *Question) Answer(result []byte) { q.router.answer(q, jsonrpc.Success(q.id, result)) }

// Refuse gives the server an error.
func (q *Question) Refuse(failure *jsonrpc.Error) {
	q.router.respond(q, jsonrpc.Failure(q.id, failure))
}

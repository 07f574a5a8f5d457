package methods

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"mcpbridge/bridge"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const maxBatch = 256

// Batch is several messages that came as one array.
type Batch struct {
	Caller  bridge.Caller
	Session *Session
	Out     Outlet

	// Restarted is set by HandleBatch, to that of any of the replies.
	Restarted string

	messages [][]byte
}

// Read takes the batch from a valid JSON array, and returns its size. revision is empty if the client has named none.
func (b *Batch) Read(text []byte, revision string) (int64, *jsonrpc.Error) {
	if revision != "" && revision != mcp.WithBatches {
		return 0, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "only revision %s has batches: send one message at a time", mcp.WithBatches)
	}
	wrongSize := jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "a batch holds 1 to %d messages", maxBatch)
	for message := range rawjson.Elements(text) {
		if len(b.messages) == maxBatch {
			return 0, wrongSize
		}
		b.messages = append(b.messages, message)
	}
	if len(b.messages) == 0 {
		return 0, wrongSize
	}
	return int64(len(b.messages)), nil
}

// HandleBatch runs the batch's requests in parallel, and returns their responses in its order.
func (s *Server) HandleBatch(ctx context.Context, b *Batch) [][]byte {
	responses := make([][]byte, len(b.messages))
	restarted := make([]string, len(b.messages))
	var running sync.WaitGroup
	for i, text := range b.messages {
		r, refusal := Parse(text, b.Caller)
		r.Session, r.Out = b.Session, b.Out
		if refusal == nil && (r.Method == mcp.Initialize || r.NamesRevision()) {
			refusal = jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "this request cannot be part of a batch")
		}
		switch {
		case refusal != nil:
			responses[i] = BadRequest(refusal).Bytes(r.ID)
		case !r.IsResponse() && !r.IsNotification():
			running.Go(func() {
				reply := s.Handle(ctx, r)
				responses[i], restarted[i] = reply.Bytes(r.ID), reply.Restarted
			})
		case b.Session != nil:
			b.Session.Accept(ctx, r)
		}
	}
	running.Wait()
	b.Restarted = cmp.Or(restarted...)
	return slices.DeleteFunc(responses, func(response []byte) bool { return len(response) == 0 })
}

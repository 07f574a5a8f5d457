package streamable

import (
	"context"
	"net/http"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// postBatch serves a JSON-RPC batch, for a session of the one revision that has them or for a plain caller.
func (h *Handler) postBatch(r *httpRequest, body []byte) error {
	batch := methods.Batch{Caller: *r.Caller}
	ctx, revision := r.HTTP.Context(), r.header(mcp.HeaderRevision)
	var session *session
	if r.header(mcp.HeaderSession) != "" {
		var err error
		session, err = h.sessions.use(r)
		if err != nil {
			return err
		}
		defer session.release()
		ctx = context.Background() // the client may come back to resume
		revision, batch.Session = session.Revision, session.Session
	}
	size, refusal := batch.Read(body, revision)
	if refusal != nil {
		return writeReply(r.Writer, nil, methods.BadRequest(refusal))
	}
	if err := r.Claim.CountAs(size); err != nil {
		return err
	}

	response := newResponse(r, session)
	if session != nil {
		batch.Out = response
	}
	replies := h.server.HandleBatch(ctx, &batch)
	switch {
	case response.stop():
		response.endStream(replies...)
	case len(replies) == 0:
		return accepted(r.Writer)
	default:
		r.setRevision(mcp.WithBatches)
		guard.MarkRestarted(r.Writer.Header(), batch.Restarted)
		httpio.Reply(r.Writer, http.StatusOK, httpio.JSON, rawjson.Array(replies))
	}
	return nil
}

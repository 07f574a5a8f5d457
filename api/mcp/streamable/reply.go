package streamable

import (
	"cmp"
	"net/http"
	"strconv"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

// WriteError answers with a failure that came before any message was read.
func WriteError(w http.ResponseWriter, failure *fault.Error) {
	_ = writeReply(w, nil, methods.Refusal(failure))
}

func accepted(w http.ResponseWriter) error {
	defaultRevision(w)
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func defaultRevision(w http.ResponseWriter) {
	if header := w.Header(); header[mcp.HeaderRevision] == nil {
		header.Set(mcp.HeaderRevision, mcp.LatestHandshake)
	}
}

func writeReply(w http.ResponseWriter, id []byte, reply methods.Reply) error {
	defaultRevision(w)
	guard.MarkRestarted(w.Header(), reply.Restarted)
	if reply.RetrySeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(reply.RetrySeconds))
	}
	if parts := reply.Parts(id); parts != nil {
		httpio.Reply(w, cmp.Or(reply.Status, http.StatusOK), httpio.JSON, parts...)
	} else {
		httpio.BeginStream(w) // a cancelled request gets no response, and an empty stream says so
	}
	return nil
}

package mcphttp

import (
	"net/http"
	"strconv"

	"mcpbridge/api/httpio"
	"mcpbridge/api/mcpserve"
	"mcpbridge/bridge/fault"
	"mcpbridge/bridge/mcp"
)

// WriteError answers with a failure that came before any message was read.
func WriteError(w http.ResponseWriter, failure *fault.Error) {
	_ = writeReply(w, nil, mcpserve.Refusal(failure))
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

// withinBacklog replaces a result for which there is no room.
func withinBacklog(w http.ResponseWriter, reply mcpserve.Reply) mcpserve.Reply {
	if refusal := httpio.CheckRoom(w, reply.Result); refusal != nil {
		return mcpserve.Refusal(refusal)
	}
	return reply
}

func writeReply(w http.ResponseWriter, id []byte, reply mcpserve.Reply) error {
	reply = withinBacklog(w, reply)
	defaultRevision(w)
	status := http.StatusOK
	if reply.Status != 0 {
		status = reply.Status
	}
	if reply.RetrySeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(reply.RetrySeconds))
	}
	if parts := reply.Parts(id); parts != nil {
		httpio.Reply(w, status, httpio.JSON, parts...)
	} else {
		httpio.BeginStream(w) // a cancelled request gets no response, and an empty stream says so
	}
	return nil
}

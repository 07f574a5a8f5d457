package api

import (
	"net/http"
	"strings"

	"mcpbridge/bridge"
	"mcpbridge/bridge/fault"
	"mcpbridge/bridge/mcp"
)

const maxIdempotencyKey = 255

// runTool makes a REST call in the way that its headers ask for. finish writes the reply of one that is waited for.
func (s *Server) runTool(r *request, name string, arguments []byte, finish func(*request, mcp.Result) error) error {
	call, err := bridge.WebCall(r.caller, name, arguments)
	if err != nil {
		return err
	}
	header := r.Request().Header
	call.Background = prefersAsync(header["Prefer"])
	if !call.Background && header["Idempotency-Key"] == nil {
		result, err := s.gateway.CallTool(r.ctx(), call)
		if err != nil {
			return err
		}
		return finish(r, result)
	}

	key := header.Get("Idempotency-Key")
	if len(key) > maxIdempotencyKey || key == "" && header["Idempotency-Key"] != nil {
		return fault.New(fault.BadRequest, "an Idempotency-Key has 1 to %d characters", maxIdempotencyKey)
	}
	// A call with a key outlives a lost connection too, so that its retry finds the outcome.
	started, err := s.gateway.StartTool(r.ctx(), call, key)
	if err != nil {
		return err
	}
	if !call.Background {
		result, err := started.Outcome(r.ctx())
		if err != nil {
			return err
		}
		return finish(r, result)
	}
	if err := started.AwaitAdmission(r.ctx()); err != nil {
		return err
	}
	r.Response().Header().Set("Location", started.URL())
	r.Response().Header().Set("Preference-Applied", "respond-async")
	return r.replyFresh(http.StatusAccepted, started.Document())
}

func prefersAsync(headers []string) bool {
	for _, header := range headers {
		for preference := range strings.SplitSeq(header, ",") {
			if name, _, _ := strings.Cut(preference, ";"); strings.EqualFold(strings.TrimSpace(name), "respond-async") {
				return true
			}
		}
	}
	return false
}

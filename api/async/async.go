// Package async reads the headers that make a call outlive its request, and answers such a request.
package async

import (
	"context"
	"net/http"
	"time"

	"mcpbridge/api/httpio"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/wire/fault"
)

const (
	// MaxWait stays under the minute after which proxies give up on a silent reply.
	MaxWait           = 55 * time.Second
	maxIdempotencyKey = 255
	// firstVersion is that of a call's document until something happens to the call.
	firstVersion = 1
)

// IdempotencyKey returns a request's, or "".
func IdempotencyKey(header http.Header) (string, error) {
	key := header.Get("Idempotency-Key")
	if len(key) > maxIdempotencyKey || key == "" && header["Idempotency-Key"] != nil {
		return "", fault.New(fault.BadRequest, "an Idempotency-Key has 1 to %d characters", maxIdempotencyKey)
	}
	return key, nil
}

// Accept answers with a background call's document.
// A wait ends at the call's first change, so that it holds back no progress and no question.
func Accept(ctx context.Context, w http.ResponseWriter, job *jobs.Job, preferred Preferences) error {
	deadline := time.Now().Add(preferred.wait)
	if err := job.AwaitAdmission(ctx); err != nil {
		return err
	}
	if preferred.wait > 0 {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		job.AwaitChange(ctx, firstVersion)
	}
	w.Header().Set("Location", job.URL())
	w.Header().Set("Preference-Applied", preferred.applied())
	w.Header().Set("Cache-Control", "no-store")
	httpio.Reply(w, http.StatusAccepted, httpio.JSON, job.Document()...)
	return nil
}

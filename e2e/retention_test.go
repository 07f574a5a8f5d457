package e2e

import (
	"net/http"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

func TestAKeyIsHeldWhileItsCallRunsAndThenForTheRetention(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, M{"maxRetention": "200ms"}), newLatch(t)
	start := func() string { return startCall(b.Client, "work", gate.args("once"), "Idempotency-Key: k") }
	first := start()
	time.Sleep(600 * time.Millisecond)
	wantEqual(t, "a repeat's call", start(), first)
	gate.open(t)
	h.Eventually(t, "the call to be forgotten", func() bool { return b.Get(first).Status == http.StatusNotFound })
	h.Eventually(t, "its key to be free", func() bool {
		return b.Post("/tools/work", gate.args("once"), "Idempotency-Key: k").Status == http.StatusOK
	})
	wantEqual(t, "runs", faultCount(b.Client, "", "work"), 2)
}

func TestAResultOverASmallBudgetOutlastsLaterCalls(t *testing.T) {
	t.Parallel()
	b := h.Launch(t, h.Options{Args: append([]string{"--"}, h.Fault(t)...), Env: []string{"GOMEMLIMIT=64MiB"}, NoRace: true}).Ready()
	large := startCall(b.Client, "big", M{"bytes": 12 << 20})
	waitStatus(t, b.Client, large, "completed")
	waitStatus(t, b.Client, startCall(b.Client, "echo", M{"text": "tiny"}), "completed")
	wantEqual(t, "the result's length", len(b.Get(large).Want(200).Str("result.content.0.text")), 12<<20)
}

package e2e

import (
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

func TestSIGTERMLetsCallsFinishAndRefusesNewOnes(t *testing.T) {
	t.Parallel()
	needUnix(t)
	pids, gate := newPIDFile(t), newLatch(t)
	b := serveFault(t, nil, "-pid-file", pids)
	events, session := b.Events("leaving"), b.Session()
	notices := session.Stream("GET", "/mcp", nil)
	calls := []*h.Pending{
		b.Go("POST", "/tools/work", gate.args("finished"), "X-Connection-Id: leaving"),
		session.Go("POST", "/mcp", h.ToolCall(1, "work", gate.args("finished"))),
	}
	waitCount(t, b.Client, "", "running", 2)

	b.Signal(syscall.SIGTERM)
	h.Eventually(t, "new calls to be refused", func() bool {
		reply, err := b.Go("POST", "/tools/echo", nil).Result()
		return err != nil || reply.Status == 503
	})
	gate.open(t)
	for _, call := range calls {
		call.Wait().Want(200).Says("finished")
	}
	events.Type("tool_result")
	events.Type("disconnect").Has("data.reason")
	notices.Rest()
	b.Wait(t).Want(0)
	wantEqual(t, "the server still runs", h.Alive(recordedPIDs(pids)[0]), false)
}

func TestDrainTimeoutEndsCallsWithAnError(t *testing.T) {
	t.Parallel()
	needUnix(t)
	b := serveFault(t, M{"drainTimeout": "300ms"})
	call := b.Go("POST", "/tools/work", newLatch(t).args(""))
	waitCount(t, b.Client, "", "running", 1)
	b.Signal(syscall.SIGTERM)
	// The tool did run, so this is not the 503 that invites a retry.
	call.Wait().Problem(502, "server_failed", "shutting down")
	b.Wait(t)
}

func TestOpenStreamsDoNotHoldUpAShutdown(t *testing.T) {
	t.Parallel()
	needUnix(t)
	b := serveFault(t, M{"drainTimeout": "10m"})
	b.Events("idle")
	b.Session().Stream("GET", "/mcp", nil)
	b.Signal(syscall.SIGTERM)
	b.Wait(t).Want(0)
}

func TestSIGTERMDuringAStartEndsTheServer(t *testing.T) {
	t.Parallel()
	needUnix(t)
	pids := newPIDFile(t)
	b := h.Launch(t, h.Options{Args: append([]string{"--"}, h.Fault(t, "-start-delay", "3m", "-pid-file", pids)...)})
	h.Eventually(t, "the server's process", func() bool { return len(recordedPIDs(pids)) > 0 })
	b.Signal(syscall.SIGTERM)
	b.Wait(t).Want(0)
	wantEqual(t, "the server still runs", h.Alive(recordedPIDs(pids)[0]), false)
}

package e2e

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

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

func TestAShutdownWaitsForAReplyThatIsBeingRead(t *testing.T) {
	t.Parallel()
	needUnix(t)
	b := h.Launch(t, h.Options{Args: append([]string{"--"}, h.Fault(t)...), NoRace: true}).Ready()
	conn, err := net.Dial("tcp", strings.TrimPrefix(b.URL, "http://"))
	h.Check(t, err)
	defer func() { _ = conn.Close() }()
	request, _ := http.NewRequestWithContext(t.Context(), "POST", b.URL+"/tools/big", strings.NewReader(`{"bytes":40000000}`))
	h.Check(t, request.Write(conn))
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	h.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	b.Signal(syscall.SIGTERM)
	time.Sleep(7 * time.Second) // longer than the last replies get once drainTimeout is over
	_, err = io.Copy(io.Discard, response.Body)
	h.Check(t, err)
	b.Wait(t).Want(0)
}

//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

func runsOf(t *testing.T, marks, mark string) int {
	recorded, err := os.ReadFile(marks)
	h.Check(t, err)
	return strings.Count(string(recorded), mark+"\n")
}

func TestAcceptedWorkOutlastsARestart(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		marks := filepath.Join(t.TempDir(), "marks")
		settings := onlyServer(h.Server(h.Fault(t, "-mark-file", marks)))
		settings["drainTimeout"] = "0s"
		b := serveUsers(t, settings)
		key, done, endless := b.key(), M{"text": "done"}, M{"text": "cut", "until": "/no/such/file"}
		ann := b.As(key)
		finished, cut := startCall(ann, "echo", done, "Idempotency-Key: 1"), startCall(ann, "work", endless, "Idempotency-Key: 2")
		waitStatus(t, ann, finished, "completed")
		waitCount(t, ann, "", "running", 1)
		stream := ann.Events("tab")
		ann.Call("raw", M{"result": clusterImage()["result"]}, "X-Connection-Id: tab")
		media := stream.Type("tool_result").Str("data.media.0.url")
		b.Signal(signal)
		b.Wait(t)

		again := h.Start(t, "--config", b.config)
		ann = again.As(key)
		ann.Get(finished).Want(200).Is("result.content.0.text", "done")
		ann.Call("echo", done, "Idempotency-Key: 1").Says("done")
		h.Contains(t, ann.Get(cut).Want(200).Is("error.code", "server_failed").Str("error.detail"), "may have run")
		ann.Post("/tools/work", endless, "Idempotency-Key: 2").Problem(502, "server_failed", "may have run")
		again.Get(media).Want(200)
		again.As(adminToken).Get(finished).Want(200).Omits("result")
		wantEqual(t, "calls listed", len(ann.Get("/calls").At("calls").List()), 3)
		wantEqual(t, "runs", runsOf(t, marks, "done")+runsOf(t, marks, "cut"), 2)
	}
}

func TestTwoBridgesOnOneFolderShareKeysAndLeaveEachOthersCallsRunning(t *testing.T) {
	t.Parallel()
	marks, latch := filepath.Join(t.TempDir(), "marks"), filepath.Join(t.TempDir(), "open")
	start := func() *h.Bridge { return h.Wrap(t, h.Fault(t, "-mark-file", marks)) }
	first, arguments := start(), M{"text": "once", "until": latch}
	path := startCall(first.Client, "work", arguments, "Idempotency-Key: k")
	doomed := startCall(first.Client, "work", M{"until": "/no/file"})
	second := start()
	second.Get(path).Want(200).Is("status", "running")
	second.Do("DELETE", path, nil).Problem(409, "conflict", "another bridge")
	repeat := second.Go("POST", "/tools/work", arguments, "Idempotency-Key: k")
	h.Write(t, latch, "")
	repeat.Wait().Want(200).Says("once")
	wantEqual(t, "runs", runsOf(t, marks, "once"), 1)
	first.Signal(os.Kill)
	waitStatus(t, second.Client, doomed, "failed")
}

func TestPlainCallsTouchNoDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	b := h.Start(t, "--demo", "--state-dir", dir)
	written := func() string {
		log, err := os.ReadFile(filepath.Join(dir, "calls.db-wal"))
		h.Check(t, err)
		return string(log)
	}
	// The health check writes too, soon after the start and then every ten minutes. Calls that wrote would do so at each try.
	h.Eventually(t, "calls that leave the log as it was", func() bool {
		before := written()
		b.Call("echo", M{"message": "unkept"})
		b.Call("echo", M{"message": "unkept"}, "X-Connection-Id: tab")
		return written() == before
	})
	b.Call("echo", M{"message": "keyed"}, "Idempotency-Key: k")
	h.Contains(t, written(), "keyed")
	wantEqual(t, "plain results in the log", strings.Count(written(), "unkept"), 0)
}

func TestAStateFolderThatCannotBeWrittenIsToldOfAtTheStart(t *testing.T) {
	t.Parallel()
	args := []string{"--demo", "--state-dir", filepath.Join(h.File(t, "file", ""), "state")}
	h.Run(t, append([]string{"serve", "--port", "0"}, args...)...).Fails("--state-dir", "BRIDGE_KEEP_CALLS=memory")
	b := h.Launch(t, h.Options{Args: args, Env: []string{"BRIDGE_KEEP_CALLS=memory"}}).Ready()
	b.Call("echo", M{"message": "hi"}, "Idempotency-Key: k")
}

func TestKeyedCallsThatAStoppedRedisRefusedRunOnceWhenTheyAreRetried(t *testing.T) {
	t.Parallel()
	redis, marks := startClusterRedis(t), filepath.Join(t.TempDir(), "marks")
	b := h.Wrap(t, h.Fault(t, "-mark-file", marks), "--redis", redis.url())
	send := func(n int) *h.Pending {
		return b.Go("POST", "/tools/echo", M{"text": fmt.Sprint("m", n)}, fmt.Sprint("Idempotency-Key: ", n))
	}
	var calls []*h.Pending
	for n := range 60 {
		if n == 30 { // some are then between their two writes
			redis.Signal(syscall.SIGSTOP)
		}
		calls = append(calls, send(n))
	}
	calls[len(calls)-1].Wait().Want(503)
	redis.Signal(syscall.SIGCONT)
	for n, call := range calls {
		call.Wait()
		h.Eventually(t, "the retry to succeed", func() bool { return send(n).Wait().Status == 200 })
		wantEqual(t, "runs", runsOf(t, marks, fmt.Sprint("m", n)), 1)
	}
}

// The folder was written by commit 7ce837e, as its README says, and is never made again.
func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	h.Check(t, os.CopyFS(dir, os.DirFS(h.Root("e2e", "testdata", "first-release"))))
	text, err := os.ReadFile(filepath.Join(dir, "issued.json"))
	h.Check(t, err)
	issued, ledger := h.Parse(t, string(text)), filepath.Join(dir, "audit.jsonl")
	settings := onlyServer(serverWithTools(t, describedTool("kept", "as pinned"), describedTool("changed", "no longer as pinned")))
	maps.Copy(settings, M{
		"stateDir": filepath.Join(dir, "state"), "pins": filepath.Join(dir, "pins.json"), "audit": M{"path": ledger},
		"auth": M{"keys": true, "adminToken": adminToken, "oauth": M{"enabled": true}},
	})
	b := serveUsers(t, settings)
	var keys any
	issued.Decode("list.keys", &keys)
	b.admin.Get(keysRoute).Want(200).Is("keys", keys)
	active := b.As(issued.Str("active"))
	active.Call("kept", nil)
	active.Post("/tools/changed", nil).Problem(403, "denied", "held back")
	b.As(issued.Str("disabled")).Get("/tools").Want(403)
	b.Get("/oauth/authorize?response_type=code&code_challenge_method=S256&code_challenge=" + strings.Repeat("A", 43) +
		"&client_id=" + issued.Str("client_id")).Want(200)
	h.Run(t, "audit", "verify", "--audit", ledger, "--head", issued.Str("head")).Want(0)
}

func TestUnrelatedBridgesOnTheDefaultStateFolderDoNotAnswerForEachOther(t *testing.T) {
	t.Parallel()
	first := h.Wrap(t, h.Fault(t)).Call("pid", nil, "Idempotency-Key: x").Text()
	second := h.Wrap(t, h.Fault(t, "-noise")).Call("pid", nil, "Idempotency-Key: x").Text()
	wantEqual(t, "the same process answered", first == second, false)
}

package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

const respondAsync = "Prefer: respond-async"

func startCall(c *h.Client, tool string, args any, headers ...string) (path string) {
	return c.Post("/tools/"+tool, args, append(headers, respondAsync)...).Want(202).Header.Get("Location")
}

func waitStatus(t *testing.T, c *h.Client, path, status string) (document *h.Reply) {
	t.Helper()
	version := 0
	h.Eventually(t, "the call to be "+status, func() bool {
		document = c.Get(path + "?wait=1s&after=" + strconv.Itoa(version)).Want(200)
		version = document.Int("version")
		return document.Str("status") == status
	})
	return document
}

func TestABackgroundCallOutlivesTheCallTimeoutAndKeepsItsResult(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, M{"callTimeout": "100ms"}), newLatch(t)
	path := startCall(b.Client, "work", M{"until": string(gate), "text": "done", "steps": 2})
	h.Eventually(t, "progress", func() bool { return b.Get(path).At("progress.current").Raw == "2" })
	b.Post("/tools/work", gate.args("foreground")).Problem(504, "timeout")
	b.Get(path).Is("status", "running")
	gate.open(t)
	waitStatus(t, b.Client, path, "completed").Is("result.content.0.text", "done").Is("progress.progress", 1)
}

func TestABackgroundCallThatCannotRunIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	b := demoBridge(t)
	b.Post("/tools/nope", nil, respondAsync).Problem(404, "unknown_tool")
	b.Post("/tools/echo", M{}, respondAsync).Problem(422, "invalid_arguments")
	b.Get("/calls/nope").Problem(404, "not_found")
	b.Get(startCall(b.Client, "echo", M{"message": "x"})+"?wait=soon").Problem(400, "bad_request", "30s")
}

func TestCancellingACallTellsItsServerEvenWhenTheBridgeIsFull(t *testing.T) {
	t.Parallel()
	b := serveFault(t, M{"maxInflight": 1})
	held := newLatch(t).args("")
	path := startCall(b.Client, "work", held, "Idempotency-Key: k")
	wantEqual(t, "a repeat's call", startCall(b.Client, "work", held, "Idempotency-Key: k"), path)
	waitCount(t, b.Client, "", "running", 1)
	b.Post("/tools/echo", nil, respondAsync).Problem(503, "overloaded")
	b.Do("DELETE", path, nil).Want(200).Is("status", "cancelled")
	waitCount(t, b.Client, "", "running", 0)
	waitStatus(t, b.Client, startCall(b.Client, "fail", nil), "failed").Is("error.code", "tool_error").Is("result.isError", true)
}

func TestParallelRequestsWithOneKeyRunTheToolOnce(t *testing.T) {
	t.Parallel()
	b, gate := serveFault(t, nil), newLatch(t)
	var foreground, background []*h.Pending
	for range 50 {
		foreground = append(foreground, b.Go("POST", "/tools/work", gate.args("once"), "Idempotency-Key: k"))
		background = append(background, b.Go("POST", "/tools/work", gate.args("once"), "Idempotency-Key: k", respondAsync))
	}
	id := background[0].Wait().Want(202).Str("id")
	for _, pending := range background {
		pending.Wait().Want(202).Is("id", id)
	}
	foreground[0].Leave()
	gate.open(t)
	for _, pending := range foreground[1:] {
		pending.Wait().Want(200).Says("once")
	}
	b.Post("/tools/work", `{"text": "once", "until": `+h.JSON(t, string(gate))+`}`, "Idempotency-Key: k").Want(200).Says("once")
	b.Post("/tools/work", gate.args("other"), "Idempotency-Key: k").Problem(422, "invalid_arguments", "Idempotency-Key")
	wantEqual(t, "runs", faultCount(b.Client, "", "work"), 1)
}

func TestARefusedCallDoesNotUseUpItsKeyAndKeysArePrivate(t *testing.T) {
	t.Parallel()
	b, key := guardedBridge(t), "Idempotency-Key: "+t.Name()
	b.As(userToken).Post("/tools/echo", M{}, key).Problem(422, "invalid_arguments", "message")
	b.As(userToken).Call("echo", M{"message": "mine"}, key).Says("mine")
	b.As(adminToken).Call("echo", M{"message": "theirs"}, key).Says("theirs")
}

func TestAQuestionFromEitherEraIsAnsweredOverREST(t *testing.T) {
	t.Parallel()
	for tool, start := range map[string]func(*testing.T) *h.Bridge{
		"greet":                       func(t *testing.T) *h.Bridge { return demoBridge(t) },
		"trigger-elicitation-request": func(t *testing.T) *h.Bridge { return h.Wrap(t, h.NPM(t, "mcp-server-everything")) },
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			b := start(t)
			answer := func(path string, requests h.Value, content M) *h.Reply {
				var keys M
				requests.Decode("", &keys)
				responses := M{}
				for key := range keys {
					responses[key] = M{"action": "accept", "content": content}
				}
				return b.Post(path+"/input", M{"responses": responses})
			}
			path := startCall(b.Client, tool, nil)
			requests := waitStatus(t, b.Client, path, "input_required").At("requests")
			h.Contains(t, answer(path, requests, M{"name": 7}).Problem(422, "invalid_arguments").Str("errors.0.pointer"), "/content/name")
			answer(path, requests, M{"name": "Ada"}).Want(200)
			h.Contains(t, waitStatus(t, b.Client, path, "completed").Body, "Ada")
			answer(path, requests, M{"name": "Ada"}).Problem(409, "conflict")

			stream := b.Events(tool)
			foreground := b.Go("POST", "/tools/"+tool, nil, "X-Connection-Id: "+tool)
			asked := stream.Type("input_required")
			answer("/calls/"+asked.Str("data.call_id"), asked.At("data.requests"), M{"name": "Grace"}).Want(200)
			h.Contains(t, foreground.Wait().Want(200).Body, "Grace")
			b.Post("/tools/"+tool, nil).Problem(424, "input_required", "respond-async")
		})
	}
}

func TestCallsAndTheirMediaArePrivate(t *testing.T) {
	t.Parallel()
	b := guardedBridge(t)
	user, other := b.As(userToken), b.As(adminToken)
	path := startCall(user, "draw_image", nil, "X-Connection-Id: private-calls")
	signed := waitStatus(t, user, path, "completed").Str("media.0.url")
	unsigned, signature, _ := strings.Cut(signed, "?")
	h.Contains(t, b.Get(signed).Want(200).WantHeader("Content-Type", "image/png").Body, "\x89PNG")
	b.Get(unsigned).Want(401)
	b.Get(path + "/content/9?" + signature).Want(401)
	b.Get(path + "?" + signature).Want(401)
	for _, route := range [][2]string{{"GET", unsigned}, {"POST", path + "/input"}} {
		other.Do(route[0], route[1], nil).Problem(404, "not_found")
	}
	for _, method := range []string{"GET", "DELETE"} { // an admin may see its state and cancel it, and learns no more
		other.Do(method, path, nil).Want(200).Omits("result").Is("media", []any{})
	}
	other.Get("/calls", "X-Connection-Id: private-calls").Is("calls", []any{})
	user.Get("/calls").Is("calls", []any{})
	user.Get("/calls", "X-Connection-Id: private-calls").Is("calls.0.id", strings.TrimPrefix(path, "/calls/"))
}

func TestActiveContentIsNeverServedAsAPageOrAScript(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	for declared, served := range map[string]string{
		"text/html": "text/html; charset=utf-8", "image/svg+xml": "image/svg+xml", "application/xhtml+xml": "application/xhtml+xml",
		"text/javascript": "text/plain; charset=utf-8", "image/png\r\nSet-Cookie: a=b": "application/octet-stream",
	} {
		path := startCall(b.Client, "raw", M{"result": M{"content": []M{{"type": "image", "mimeType": declared, "data": "PHNjcmlwdD4="}}}})
		reply := b.Get(waitStatus(t, b.Client, path, "completed").Str("media.0.url")).Want(200).WantHeader("Content-Type", served)
		h.Contains(t, reply.Header.Get("Content-Security-Policy"), "sandbox")
		wantEqual(t, declared+" is a download", strings.HasPrefix(reply.Header.Get("Content-Disposition"), "attachment"),
			!strings.HasPrefix(served, "text/plain"))
	}
}

func TestATicketOpensOneStreamUntilItsCredentialEnds(t *testing.T) {
	t.Parallel()
	needUnix(t)
	config := h.Config(t, M{"auth": M{"token": userToken}, "log": M{"level": "debug"}})
	b := h.Start(t, "--demo", "--config", config)
	b.Post("/events/a/ticket", nil).Want(401)
	url := b.As(userToken).Post("/events/a/ticket", nil).Want(200).Str("url")
	_, ticket, _ := strings.Cut(url, "?ticket=")
	b.Get("/events/b?ticket=" + ticket).Want(401)
	b.Get("/tools?ticket=" + ticket).Want(401)
	b.Get("/events/a?ticket=" + userToken).Want(401)
	b.Stream("GET", url, nil).Close()

	stream := b.Stream("GET", url, nil)
	b.As(userToken).Call("echo", M{"message": "heard"}, "X-Connection-Id: a")
	stream.Until("data.result.content.0.text", "heard")
	h.Write(t, config, M{"auth": M{"token": adminToken}, "log": M{"level": "debug"}})
	b.Signal(syscall.SIGHUP)
	stream.Type("disconnect")
	b.Get(url).Want(401)
	h.Lacks(t, b.Logs(), ticket)
}

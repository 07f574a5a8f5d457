package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	h "mcpbridge/e2e/harness"
)

func mintUser(c *h.Client, terms M) *h.Client {
	return c.As(c.As(adminToken).Post("/v1/tokens", terms).Want(200).Str("token"))
}

func serveAppUsers(t *testing.T, settings M) usersBridge {
	settings["auth"] = M{"userTokens": true, "keys": true, "adminToken": adminToken}
	return serveUsers(t, settings)
}

func TestOnlyTheAdminAndServicesMintAndNeverMoreThanTheyHave(t *testing.T) {
	t.Parallel()
	b := serveAppUsers(t, M{
		"roles":      M{"reader": M{"allow": []string{"*__echo"}}, "staff": M{"allow": []string{"*"}}},
		"mcpServers": M{"a": h.Server(h.Fault(t)), "b": h.Server(h.Fault(t))},
	})
	key := issueKey(b.Bridge, M{"roles": []string{"service", "reader"}, "toolsets": []string{"a"}})
	service := b.As(key)
	ann := b.As(service.Post("/v1/tokens", M{"user": "ann"}).Want(200).Is("principal", "user:ann").Str("token"))
	wantEqual(t, "her tools", fmt.Sprint(ann.Tools()), "[a__echo]")
	service.With("X-On-Behalf-Of-User-Id: ann").Get(startCall(ann, "a__echo", nil)).Want(200)
	for _, more := range []M{
		{"user": "x", "roles": []string{"staff"}}, {"user": "x", "toolsets": []string{"b"}}, {"user": "x", "org": "o"},
	} {
		service.Post("/v1/tokens", more).Problem(403, "forbidden")
	}
	for _, other := range []*h.Client{ann, b.user("staff")} {
		other.Post("/v1/tokens", M{"user": "x"}).Problem(403, "forbidden")
		other.Do("DELETE", "/v1/users/ann", nil).Problem(403, "forbidden")
	}
	for _, bad := range []M{{}, {"user": "x", "expiresIn": 86401}, {"user": "x", "expiresIn": 0}, {"user": "x", "role": "staff"}} {
		service.Post("/v1/tokens", bad).Problem(400, "bad_request")
	}
	b.admin.Post(keysRoute+"/disable", M{"key": key}).Want(200)
	ann.Get("/tools").Want(401)
}

func TestAUserOutlivesTheirTokensUntilTheyAreDeleted(t *testing.T) {
	t.Parallel()
	b := serveAppUsers(t, onlyServer(h.Server(h.Fault(t), M{"cwd": "${userDir}", "env": M{"MINE": "${userDir}"}})))
	ann, bob := mintUser(b.Client, M{"user": "ann"}), mintUser(b.Client, M{"user": "bob"})
	brief := mintUser(b.Client, M{"user": "ann", "expiresIn": 3})
	call := startCall(brief, "raw", clusterImage())
	media, pid := waitStatus(t, ann, call, "completed").Str("media.0.url"), ann.Call("pid", nil).Text()
	h.Eventually(t, "the token to expire", func() bool { return brief.Get("/tools").Status == 401 })
	b.Get(media).Want(200)
	ann.Call("pid", nil).Says(pid)
	folder := regexp.MustCompile(`MINE=(.*)`).FindStringSubmatch(ann.Call("env", nil).Text())[1]
	h.Lacks(t, bob.Call("env", nil).Text(), folder)

	running := ann.Go("POST", "/tools/work", M{"until": "/no/such/file"})
	waitCount(t, ann, "", "running", 1)
	b.admin.Do("DELETE", "/v1/users/ann", nil).Want(200)
	running.Wait().Problem(403, "forbidden", "revoked")
	ann.Get("/tools").Want(401)
	b.Get(media).Want(401)
	waitForExit(t, pid)
	_, err := os.Stat(folder)
	h.Check(t, err)
	mintUser(b.Client, M{"user": "ann"}).Get(call).Want(200)

	b.admin.Do("DELETE", "/v1/users/ann?data=true", nil).Want(200)
	_, err = os.Stat(folder)
	wantEqual(t, "the folder is gone", os.IsNotExist(err), true)
	mintUser(b.Client, M{"user": "ann"}).Get(call).Want(404)
	bob.Call("pid", nil)
}

func TestAConfinedServerReachesOnlyItsOwnUsersFolder(t *testing.T) {
	t.Parallel()
	needLandlock(t, 4)
	users := t.TempDir()
	settings := onlyServer(h.Server(h.NPM(t, "mcp-server-filesystem", "${userDir}", "/"), M{"sandbox": M{"write": []string{"${userDir}"}}}))
	settings["usersDir"] = users
	b := serveAppUsers(t, settings)
	ann, other := mintUser(b.Client, M{"user": "ann"}), mintUser(b.Client, M{"user": "../Ann"})
	ann.Call("write_file", M{"path": "a.txt", "content": "hers"})
	written, _ := filepath.Glob(filepath.Join(users, "*", "a.txt"))
	wantEqual(t, "files", len(written), 1)
	ann.Call("read_text_file", M{"path": written[0]}).Says("hers")
	other.Post("/tools/read_text_file", M{"path": written[0]}).Problem(424, "tool_error", "EACCES")
}

func TestNoCallerSetsAFixedArgumentAndANewNameEscapesNoRule(t *testing.T) {
	t.Parallel()
	const tool = `[{"name":"find","inputSchema":{"type":"object","required":["tenant"],"properties":{"tenant":{},"q":{}}}}]`
	fixed := M{"tenant": "${claim:tenant}"}
	settings := onlyServer(h.Server(h.Fault(t, "-tools", tool), M{"overrides": M{
		"find": M{"description": "Finds.", "args": fixed}, "request": M{"name": "show", "args": fixed}, "pid": M{"name": "harmless"},
	}}))
	settings["policy"] = []M{
		{"name": "no-pid", "when": `tool == "pid"`},
		{"name": "closed", "when": `has(args.tenant) && args.tenant == "closed" && claims.tenant == "closed"`},
	}
	b := serveAppUsers(t, settings)
	ann := mintUser(b.Client, M{"user": "ann", "claims": M{"tenant": `a"b`}})
	ann.Get("/tools/find").Is("description", "Finds.").Is("inputSchema.required", []string{}).Omits("inputSchema.properties.tenant")
	ann.Call("find", nil)
	for _, reply := range []*h.Reply{ann.Call("show", M{"q": 1}), ann.RPCCall("show", M{"q": 1})} {
		h.Parse(t, reply.Text()).Is("params.name", "request").Is("params.arguments", M{"q": 1, "tenant": `a"b`})
	}
	for _, spelling := range []string{`tenant`, `Tenant`, `ten\u0061nt`, `tenant_`} {
		for route, reply := range postEveryWay(ann, "show", `{"`+spelling+`":"other"}`) {
			h.Contains(t, route+reply.Body, "is fixed")
		}
	}
	h.Parse(t, mintUser(b.Client, M{"user": "di", "claims": M{"tenant": 5}}).Call("show", nil).Text()).Is("params.arguments.tenant", 5)
	ann.Post("/tools/request", nil).Want(404)
	ann.Post("/tools/harmless", nil).Want(403).Is("rule", "no-pid")
	mintUser(b.Client, M{"user": "bob"}).Post("/tools/show", nil).Problem(400, "bad_request", "claim tenant")
	mintUser(b.Client, M{"user": "cy", "claims": M{"tenant": "closed"}}).Post("/tools/show", nil).Want(403).Is("rule", "closed")
}

func askBeforeEcho() []M {
	return []M{{"name": "sure", "when": `annotations.destructiveHint && tool == "echo"`, "effect": "ask"}}
}

func TestAnApprovalThatNobodyAnswersFailsTheCall(t *testing.T) {
	t.Parallel()
	ledger := filepath.Join(t.TempDir(), "ledger")
	b := serveFault(t, M{"audit": M{"path": ledger}, "inputTimeout": "100ms", "policy": askBeforeEcho()})
	waitStatus(t, b.Client, startCall(b.Client, "echo", M{"text": "silent"}), "failed").Is("error.rule", "sure")
	wantEqual(t, "runs", faultCount(b.Client, "", "echo"), 0)
	h.Contains(t, auditTail(t, ledger), `"approval":"unanswered"`)
}

func TestOnlyAnAcceptedApprovalRunsTheCallAndOnlyOnce(t *testing.T) {
	t.Parallel()
	marks, ledger := filepath.Join(t.TempDir(), "marks"), filepath.Join(t.TempDir(), "ledger")
	b := serveFault(t, M{"audit": M{"path": ledger}, "policy": askBeforeEcho()}, "-mark-file", marks)
	startCall(b.Client, "echo", M{"text": "left waiting"})
	for action, status := range map[string]string{"accept": "completed", "decline": "failed"} {
		call := startCall(b.Client, "echo", M{"text": action})
		asked := waitStatus(t, b.Client, call, "input_required").At("requests")
		h.Contains(t, asked.Raw, "echo", action)
		b.Post(call+"/input", M{"responses": M{onlyKey(asked): M{"action": action}}}).Want(200)
		waitStatus(t, b.Client, call, status)
	}
	b.Post("/tools/echo", M{"text": "plain"}).Problem(424, "input_required")

	peer, params := peer2026{Client: b.Client, capabilities: M{"elicitation": M{}}}, toolParams("echo", "stateless")
	asked := peer.send("tools/call", params).At("result")
	params["requestState"] = asked.Str("requestState")
	params["inputResponses"] = M{onlyKey(asked.At("inputRequests")): M{"action": "accept"}}
	peer.send("tools/call", params).Says("stateless")
	peer.send("tools/call", params).Has("error")

	ran, _ := os.ReadFile(marks)
	wantEqual(t, "the calls that ran", string(ran), "accept\nstateless\n")
	h.Contains(t, auditTail(t, ledger), `"approval":"accepted"`, `"approval":"declined"`, `"approval":"unasked"`)
}

func onlyKey(object h.Value) string {
	var members map[string]any
	object.Decode("", &members)
	return strings.Join(slices.Collect(maps.Keys(members)), ",")
}

func TestAnOpenApprovalShowsFixedArgumentsAndDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	needUnix(t)
	settings := onlyServer(h.Server(h.Fault(t), M{"overrides": M{"echo": M{"args": M{"limit": 7, "dsn": "${HOME}", "apiKey": "hunter2"}}}}))
	settings["policy"], settings["drainTimeout"] = []M{{"name": "sure", "when": "true", "effect": "ask"}}, "1h"
	config := h.Config(t, settings)
	b := h.Start(t, "--config", config)
	call := startCall(b.Client, "echo", nil)
	h.Contains(t, waitStatus(t, b.Client, call, "input_required").Body, `\"limit\": 7`, `\"dsn\": \"***`, `\"apiKey\": \"***`)
	b.Signal(syscall.SIGTERM)
	b.Wait(t).Want(0)
	h.Contains(t, h.Start(t, "--config", config).Get(call).Str("error.detail"), "did not run")
}

func TestARuleOnAToolsNewNameIsRefused(t *testing.T) {
	t.Parallel()
	settings := onlyServer(h.Server(h.Fault(t), M{"overrides": M{"echo": M{"name": "say"}}}))
	settings["policy"] = []M{{"name": "no", "when": `tool == "say"`}}
	h.Run(t, "check", "--config", h.Config(t, settings)).Fails("write echo")
}

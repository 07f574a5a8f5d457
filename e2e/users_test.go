package e2e

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

// usersBridge has keys, and an admin who makes them.
type usersBridge struct {
	*h.Bridge
	admin  *h.Client
	config string
}

func serveUsers(t *testing.T, settings M) usersBridge {
	if settings["auth"] == nil {
		settings["auth"] = M{"keys": true, "adminToken": adminToken}
	}
	config := h.Config(t, settings)
	b := h.Start(t, "--config", config)
	return usersBridge{b, b.As(adminToken), config}
}

func (b usersBridge) key(roles ...string) string {
	return b.admin.Post(keysRoute, M{"name": "someone", "roles": append([]string{}, roles...)}).Want(200).Str("key")
}

func (b usersBridge) user(roles ...string) *h.Client { return b.As(b.key(roles...)) }

func onlyServer(server M) M {
	server["prefix"] = ""
	return M{"mcpServers": M{"s": server}}
}

func TestWithKeysAloneOneUserCannotReadAnothersSessionResource(t *testing.T) {
	t.Parallel()
	everything := h.NPM(t, "mcp-server-everything")
	b := serveUsers(t, M{"mcpServers": M{"s": h.Server(everything, M{"prefix": ""}), "f": h.Server(h.Fault(t), M{"scope": "shared"})}})
	ann, bob := b.user(), b.user()
	uri := ann.Call("gzip-file-as-resource", M{"name": "secret.gz", "data": "data:text/plain,hers"}).Str("content.0.uri")
	restRead(ann, uri).Want(200)
	h.Lacks(t, bob.Get("/resources").Want(200).Body, "secret.gz")
	restRead(bob, uri).Want(404)
	b.WaitLog("one process for each user")
	b.WaitLog("shared by all callers")
}

func TestALateQuestionOrLogLineOnASharedServerReachesNoUser(t *testing.T) {
	t.Parallel()
	b := serveUsers(t, onlyServer(h.Server(h.Fault(t, "-library", "l"), M{"scope": "shared"})))
	ann, bob := b.user(), b.user()
	h.Lacks(t, ann.Call("opening", nil).Text(), "elicitation")
	stream := bob.Events("tab")
	path := startCall(bob, "chat", M{"text": "his", "ms": 60_000}, "X-Connection-Id: tab")
	stream.Type("progress")
	ann.Call("late", M{"text": "hers", "ms": 5})
	b.WaitLog("scope: user")
	h.Contains(t, b.Logs(), "hers")
	bob.Do("DELETE", path, nil).Want(200)
	for event := stream.Next(); event.Str("type") != "error"; event = stream.Next() {
		h.Lacks(t, event.Raw, "hers")
	}
}

func TestAServiceActsForUsersWithoutTenancyAndNobodyElseMay(t *testing.T) {
	t.Parallel()
	b := serveUsers(t, onlyServer(h.Server(h.Fault(t, "-library", "l"), M{"env": M{"WHO": "${principal}"}})))
	service := b.user("service")
	ann, bob := service.With("X-On-Behalf-Of-User-Id: ann"), service.With("X-Subject-User-Id: bob")
	ann.Get("/tools").Want(200)
	b.admin.WaitState("s", "idle") // listing has started no process of hers
	ann.Call("getenv", M{"text": "WHO"}).Says("user:ann")
	wantDistinctPIDs(t, ann.Call("pid", nil).Text(), bob.Call("pid", nil).Text(), service.Call("pid", nil).Text())
	bob.Get(startCall(ann, "pid", nil)).Want(404)
	for _, other := range []*h.Client{b.user(), b.admin} {
		other.Post("/tools/pid", nil, "X-On-Behalf-Of-User-Id: ann").Problem(403, "forbidden", "service")
	}
}

func TestWithAuthOnTheAdminListenerNeedsAnAdminToken(t *testing.T) {
	t.Parallel()
	b := h.Serve(t, M{"auth": M{"keys": true}}, "--demo", "--admin-listen", "127.0.0.1:0")
	for _, path := range adminDataPaths() {
		h.NewClient(t, adminListenerURL(t, b)).Get(path).Problem(403, "forbidden", "--admin-token")
	}
}

func TestAnIdleProcessGivesWayAndItsOwnerIsTold(t *testing.T) {
	t.Parallel()
	b := serveUsers(t, onlyServer(h.Server(h.Fault(t), M{"maxProcesses": 1})))
	ann, bob := b.user(), b.user()
	stream, hers := ann.Events("tab"), ann.Call("pid", nil).Text()
	wantDistinctPIDs(t, hers, bob.Call("pid", nil).Text())
	h.Contains(t, stream.Type("server_status").Str("data.last_exit"), "maxProcesses")
	waitForExit(t, hers)
}

func TestAListNamesTheServersThatItLeavesOut(t *testing.T) {
	t.Parallel()
	needUnix(t)
	database := filepath.Join(t.TempDir(), "notes.db")
	b := serveUsers(t, M{"mcpServers": M{
		"good":  h.Server(h.Fault(t)),
		"needy": h.Server(h.Fault(t), M{"env": M{"TOKEN": "${header:X-Token}"}}),
		"dead": h.Server([]string{"sh", "-c", `echo "cannot open $DB as $WHO with $API_KEY" >&2; exit 1`},
			M{"env": M{"DB": database, "WHO": "${principal}", "API_KEY": "hunter22"}}),
	}})
	ann := b.user()
	h.Eventually(t, "the server to fail", func() bool { return strings.Contains(ann.Get("/tools").Body, "exit status 1") })
	rest, rpc := ann.Get("/tools").Want(200).At("unavailable"), ann.RPC("tools/list", nil).At("result._meta").Key("mcp-bridge/unavailable")
	for _, unavailable := range []h.Value{rest, rpc, ann.Get("/prompts").Want(200).At("unavailable")} {
		h.Contains(t, unavailable.Find("server", "needy").Str("detail"), "X-Token")
		h.Contains(t, unavailable.Find("server", "dead").Str("detail"), "exit status 1")
	}
	h.Contains(t, b.admin.WaitState("dead", "failed").At("stderr").Raw, "cannot open "+database+" as key:", "with ***")
	b.Get("/health").Want(200).Is("status", "degraded")
}

func TestSubscriptionsFollowANewHeaderValue(t *testing.T) {
	t.Parallel()
	settings := onlyServer(h.Server(h.Fault(t, "-library", "l"), M{"env": M{"TOKEN": "${header:X-Token}"}}))
	settings["auth"] = M{"keys": true, "adminToken": adminToken, "token": userToken}
	b := serveUsers(t, settings)
	for _, caller := range []*h.Client{b.user(), b.As(userToken)} {
		session := caller.With("X-Token: first").Session()
		uri := session.RPC("resources/list", nil).Str("result.resources.0.uri")
		session.RPC("resources/subscribe", M{"uri": uri})
		stream, renewed := session.Stream("GET", "/mcp", nil), session.With("X-Token: second")
		h.Eventually(t, "the new process to be subscribed", func() bool {
			return renewed.RPCCall("touch", M{"text": uri}).Text() == "true"
		})
		stream.Until("method", "notifications/resources/updated").Is("params.uri", uri)
	}
}

func TestAKeysCallsAndProcessEndWithItAndAnAdminCancelsAnyones(t *testing.T) {
	t.Parallel()
	b := serveUsers(t, onlyServer(h.Server(h.Fault(t))))
	key, bob, endless := b.key(), b.user(), M{"until": "/no/such/file", "text": "private", "steps": 1}
	ann := b.As(key)
	pid, waiting := ann.Call("pid", nil).Text(), ann.Go("POST", "/tools/work", endless)
	hers, his := startCall(ann, "work", endless), startCall(bob, "work", endless)
	waitCount(t, ann, "", "running", 2)
	all := b.admin.Get("/calls").Want(200)
	all.At("calls").Find("id", path.Base(hers)).Is("principal", "key:"+keyFingerprint(key))
	h.Lacks(t, all.Body, "private")
	bob.Do("DELETE", hers, nil).Want(404)
	b.admin.Do("DELETE", his, nil).Want(200).Is("status", "cancelled")
	h.Contains(t, bob.Get(his).Str("error.detail"), "admin")

	b.admin.Post(keysRoute+"/disable", M{"key": key}).Want(200)
	waiting.Wait().Problem(403, "forbidden", "revoked")
	waitForExit(t, pid)
	h.Eventually(t, "her background call to end", func() bool {
		return b.admin.Get("/calls").At("calls").Find("id", path.Base(hers)).Str("status") == "failed"
	})
}

func TestOneKeyCannotTakeEveryPlace(t *testing.T) {
	t.Parallel()
	needUnix(t)
	settings := onlyServer(h.Server(h.Fault(t)))
	settings["auth"], settings["maxSessions"] = M{"keys": true, "adminToken": adminToken}, 10
	started := h.Launch(t, h.Options{Args: []string{"--config", h.Config(t, settings)},
		Ulimit: "-n 256", Env: []string{"GOMEMLIMIT=256MiB"}, NoRace: true})
	b := usersBridge{Bridge: started.Ready(), admin: started.As(adminToken)}
	key, modest := b.key(), b.user()
	greedy, bearer := b.As(key), "Authorization: Bearer "+key
	large := h.JSON(t, M{"until": "/no/such/file", "text": strings.Repeat("x", 15<<20)})
	greedy.Go("POST", "/tools/work", large)
	waitCount(t, greedy, "", "running", 1)
	_, _ = greedy.Go("POST", "/tools/work", large).Result() // the refusal may come while it is still sending
	for range 12 {
		greedy.Post("/mcp", h.Initialize("2025-11-25", nil), h.AcceptMCP)
	}
	greedy.Post("/mcp", h.Initialize("2025-11-25", nil), h.AcceptMCP).Want(503)
	const endless = `{"until":"/no/such/file"}`
	for n := range 150 {
		dialAndSend(t, b.Bridge, wireHead(b.Bridge, fmt.Sprint("GET /events/", n), 0, bearer))
		dialAndSend(t, b.Bridge, wireHead(b.Bridge, "POST /tools/work", len(endless), bearer)+endless)
	}
	h.Eventually(t, "the greedy key to be refused", func() bool { return greedy.Get("/tools").Status == 503 })

	modest.Events("tab")
	modest.Session().RPCCall("echo", M{"text": "mine"}).Says("mine")
	modest.Call("raw", M{"result": M{"content": []any{}}, "padding": strings.Repeat("x", 15<<20)})
	greedy.Get("/metrics").Want(200)
	b.admin.Get("/calls").Want(200)
}

func TestAPatternIsLeftToTheServer(t *testing.T) {
	t.Parallel()
	const tool = `[{"name":"hello","inputSchema":{"type":"object","properties":{"who":{"type":"string","pattern":"^\\w+$"}}}}]`
	b := h.Wrap(t, h.Fault(t, "-tools", tool))
	b.Call("hello", M{"who": "José"})
	b.Post("/tools/hello", M{"who": 1}).Problem(422, "invalid_arguments")
}

func TestOverlappingWritesToServerMemoryAreAllKept(t *testing.T) {
	t.Parallel()
	graph := M{"MEMORY_FILE_PATH": filepath.Join(t.TempDir(), "graph.jsonl")}
	b := serveUsers(t, onlyServer(h.Server(h.NPM(t, "mcp-server-memory"), M{"env": graph})))
	users := []*h.Client{b.user(), b.user()}
	var writes []*h.Pending
	for n := range 50 {
		entity := M{"name": fmt.Sprint("e", n), "entityType": "t", "observations": []string{}}
		writes = append(writes, users[n%2].Go("POST", "/tools/create_entities", M{"entities": []M{entity}}))
	}
	for _, write := range writes {
		write.Wait().Want(200)
	}
	wantEqual(t, "entities", len(users[0].Call("read_graph", nil).At("structuredContent.entities").List()), 50)
}

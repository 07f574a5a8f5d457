package e2e

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

// serveOrgs has a library for each of two organisations, and "shared", which has a process for each user.
func serveOrgs(t *testing.T, more M) *h.Bridge {
	t.Helper()
	settings := M{
		"auth": M{"token": userToken, "adminToken": adminToken, "keys": true}, "stateDir": t.TempDir(), "tenancy": M{"enabled": true},
		"mcpServers": M{
			"anvils": libraryServer(t, "anvils", M{"org": "acme"}), "gadgets": libraryServer(t, "gadgets", M{"org": "globex"}),
			"shared": libraryServer(t, "shared", M{"scope": "user", "env": M{"WHO": "${principal}"}}),
		},
	}
	maps.Copy(settings, more)
	b := h.Serve(t, settings)
	b.As(adminToken).WaitState("anvils", "idle")
	b.As(adminToken).WaitState("gadgets", "idle")
	return b
}

func orgMember(b *h.Bridge, org string) *h.Client {
	return b.As(issueKey(b, M{"org": org})).With("X-Org-Id: " + org)
}

func orgService(b *h.Bridge, org string) *h.Client {
	return b.As(issueKey(b, M{"org": org, "roles": []string{"service"}}))
}

func actingFor(service *h.Client, org, user string) *h.Client {
	return service.With("X-Org-Id: "+org, "X-On-Behalf-Of-User-Id: "+user)
}

func TestRoutesThatTheDocumentMarksNeedTheCredentialsOrg(t *testing.T) {
	t.Parallel()
	b := serveOrgs(t, nil)
	c, service := b.As(issueKey(b, M{"org": "acme"})), orgService(b, "acme")
	var paths map[string]map[string]struct{ Parameters []M }
	c.Get("/openapi.json").Decode("paths", &paths)
	fill, marked := strings.NewReplacer("{name}", "anvils", "{id}", "a", "{n}", "0"), 0
	for template, operations := range paths {
		for method, operation := range operations {
			method, path, first := strings.ToUpper(method), fill.Replace(template), M{}
			if len(operation.Parameters) > 0 {
				first = operation.Parameters[0]
			}
			if first["$ref"] == "#/components/parameters/X-Org-Id" || first["name"] == "X-Org-Id" && first["required"] == true {
				marked++
				h.Contains(t, c.Do(method, path, nil).Want(400).Body, "X-Org-Id")
				c.Do(method, path, nil, "X-Org-Id: globex").Want(403)
				h.Contains(t, service.Do(method, path, nil, "X-Org-Id: acme").Want(403).Body, "X-On-Behalf-Of-User-Id")
			} else if method != "GET" || !strings.HasPrefix(path, "/events") {
				h.Lacks(t, c.Do(method, path, nil).At("detail").Raw, "X-Org-Id")
			}
		}
	}
	wantEqual(t, "the tools and the fixed routes are marked", marked > 30, true)
	for _, token := range []string{userToken, adminToken, issueKey(b, M{})} {
		b.As(token).Get("/tools", "X-Org-Id: acme").Want(403)
	}
	for _, header := range []string{"X-On-Behalf-Of-User-Id: 42", "X-Subject-User-Id: 42"} {
		c.Get("/tools", "X-Org-Id: acme", header).Want(403)
		c.Get("/calls", header).Want(403)
		service.Call("get_current_user", nil, "X-Org-Id: acme", header).Is("structuredContent.user_id", "42")
	}
	actingFor(service, "globex", "42").Get("/tools").Want(403)
	actingFor(service, "acme", "42").Get("/tools", "X-Subject-User-Id: 43").Want(400)
	actingFor(orgService(b, "*"), "*", "42").Get("/tools").Want(400)
}

func TestEachCallerGetsADocumentWithItsOwnHeaders(t *testing.T) {
	t.Parallel()
	b := serveOrgs(t, nil)
	for _, org := range []string{"initech", "hooli"} { // both have only the shared tools
		orgMember(b, org).Get("/openapi.json").At("components.parameters").Is("X-Org-Id.example", org).Omits("X-On-Behalf-Of-User-Id")
		orgService(b, org).Get("/openapi.json").At("components.parameters").Is("X-Org-Id.example", org).
			Is("X-On-Behalf-Of-User-Id.required", true)
	}
	h.Lacks(t, b.Get("/openapi.json").Want(200).Body, "initech", "hooli", "anvils")
}

func TestLimitsAndTheLedgerFollowTheUser(t *testing.T) {
	t.Parallel()
	ledger := filepath.Join(t.TempDir(), "audit.jsonl")
	b := serveOrgs(t, M{"audit": M{"path": ledger}, "rateLimits": M{"principal": "1/h"}})
	service := orgService(b, "*")
	for _, who := range [][2]string{{"acme", "42"}, {"acme", "43"}, {"globex", "42"}} {
		report := actingFor(service, who[0], who[1]).Call("get_current_user", nil).At("structuredContent")
		report.Is("org_id", who[0]).Is("user_id", who[1]).Is("principal", "user:"+who[1]).Is("roles", []string{"service"})
		h.Contains(t, report.Str("actor"), "key:")
		h.Run(t, "audit", "tail", "--audit", ledger, "-n", "1").Want(0).JSON().Is("principal", "user:"+who[1]).
			Is("org", who[0]).Is("actor", report.Str("actor"))
	}
	actingFor(orgService(b, "acme"), "acme", "42").Post("/tools/get_current_user", nil).Problem(429, "rate_limited")
	orgMember(b, "acme").Call("get_current_user", nil).At("structuredContent").Is("org_id", "acme").Omits("actor")
}

func TestProcessesStreamsAndCallsFollowTheUser(t *testing.T) {
	t.Parallel()
	b := serveOrgs(t, nil)
	service := orgService(b, "*")
	owner, again := actingFor(service, "acme", "42"), actingFor(orgService(b, "acme"), "acme", "42")
	owner.Call("shared__getenv", M{"text": "WHO"}).Says("acme:user:42")
	again.Call("shared__pid", nil).Says(owner.Call("shared__pid", nil).Text())
	session := "Mcp-Session-Id: " + owner.Session().ID
	own := b.Stream("GET", owner.Post("/events/same/ticket", nil).Want(200).Str("url"), nil)
	own.Type("connected")

	for label, other := range map[string]*h.Client{
		"acme:user:43": actingFor(service, "acme", "43"), "globex:user:42": actingFor(service, "globex", "42"),
	} {
		others := other.Events("same")
		other.Get("/calls").Is("calls", []any{})
		call := startCall(owner, "shared__chat", M{"text": "private"}, "X-Connection-Id: same", "Idempotency-Key: "+label)
		own.Type("tool_result").Is("data.result.content.0.text", "private")
		waitStatus(t, again, call, "completed")
		other.Get(call).Want(404)
		other.Do("DELETE", call, nil).Want(404)
		other.Post("/mcp", h.Message(1, "ping", nil), session).Want(404)
		startCall(other, "shared__getenv", M{"text": "WHO"}, "X-Connection-Id: same", "Idempotency-Key: "+label)
		seen := eventsUpTo(others, label)
		h.Lacks(t, seen, "private")
	}
	owner.Post("/mcp", h.Message(1, "ping", nil), session).Want(200)
}

// eventsUpTo is the text of a stream up to the first event that holds a mark.
func eventsUpTo(stream *h.Stream, mark string) (seen string) {
	for began := time.Now(); !strings.Contains(seen, mark) && time.Since(began) < h.Patience; {
		seen += stream.Next().Raw + "\n"
	}
	return seen
}

func TestNothingShowsOneOrgAnythingOfAnothers(t *testing.T) {
	t.Parallel()
	record := func(org, name, server string) M {
		return M{
			"org": org, "type": "mcp", "name": name, "version": "1.0", "server": server, "tool": "pid",
			"description": "A pid.", "inputSchema": M{"type": "object"},
		}
	}
	records := h.JSON(t, []M{record("acme", "anvils", "anvils"), record("globex", "borrowed", "anvils")})
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, records) }))
	t.Cleanup(registry.Close)
	b := serveOrgs(t, M{"registry": M{"url": registry.URL}, "toolSearch": M{"enabled": true, "alwaysVisible": []string{"*"}}})
	acme, globex := orgMember(b, "acme"), orgMember(b, "globex")
	globex.Call("shared__pid", nil) // the start of its own process is its own news
	stream, theirs := globex.Events("watch"), acme.Events("acme-stream")
	session := globex.Session()
	notices := session.Stream("GET", "/mcp", nil, h.AcceptMCP)
	waitStatus(t, acme, startCall(acme, "anvils__chat", M{"text": "acme-secret"}, "X-Connection-Id: watch"), "completed")
	acme.Call("shared__chat", M{"text": "acme-secret"})
	acme.Post("/tools/shared__exit", nil)
	acme.Post("/tools/anvils__exit", nil)
	h.Contains(t, eventsUpTo(theirs, "anvils"), "anvils", "exit status")
	acme.Call("acme-mcp-anvils-1_0", nil).Says(acme.Call("anvils__pid", nil).Text())
	h.Lacks(t, globex.Post("/tools/globex-mcp-borrowed-1_0", nil).Problem(502, "server_failed").Body, "anvils")

	// What the owner is shown proves that each place could leak.
	for _, path := range []string{
		"/tools", "/tools/list", "/tools?q=pid", "/openapi.json", "/resources", "/resources/templates", "/prompts",
		"/servers", "/health", "/metrics", "/calls",
	} {
		h.Contains(t, acme.Get(path).Want(200).Body, "anvils")
		h.Lacks(t, globex.Get(path).Want(200).Body+globex.Get(path, "X-MCP-Tools: anvils__pid").Body+b.Get(path).Body, "anvils", "acme")
	}
	for method, params := range map[string]M{
		"tools/list": {}, "resources/list": {}, "resources/templates/list": {}, "prompts/list": {}, "server/discover": {},
		"tools/call": {"name": "search_tools", "arguments": M{"query": "pid"}},
	} {
		h.Contains(t, peer2026{Client: acme}.send(method, params).Body, "anvils")
		h.Lacks(t, peer2026{Client: globex}.send(method, params).Body+session.RPC(method, params).Body+session.Init.Body, "anvils", "acme")
	}

	// Asking for it by name must be like asking for what does not exist.
	completion := `{"ref":{"type":"ref/prompt","name":"NAME__p0"},"argument":{"name":"text","value":""}}`
	rpc := func(method, params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
	}
	for _, r := range [][3]string{
		{"GET", "/tools/NAME__pid"}, {"GET", "/tools?server=NAME"}, {"POST", "/tools/NAME__pid"},
		{"POST", "/tools/call", `{"tool_name":"NAME__pid"}`},
		{"GET", "/tools/acme-mcp-NAME-1_0"}, {"POST", "/tools/acme-mcp-NAME-1_0"},
		{"POST", "/mcp", rpc("tools/call", `{"name":"acme-mcp-NAME-1_0"}`)},
		{"GET", "/resources/read?uri=lib://NAME/0"}, {"GET", "/resources/read?uri=lib://NAME/shelf0/a"},
		{"POST", "/prompts/NAME__p0"}, {"POST", "/completions", completion},
		{"POST", "/servers/NAME/mcp", rpc("tools/list", "{}")}, {"POST", "/mcp", rpc("tools/call", `{"name":"NAME__pid"}`)},
		{"POST", "/mcp", rpc("tools/call", `{"name":"call_tool","arguments":{"name":"NAME__pid"}}`)},
		{"POST", "/mcp", rpc("prompts/get", `{"name":"NAME__p0"}`)},
		{"POST", "/mcp", rpc("resources/read", `{"uri":"lib://NAME/0"}`)}, {"POST", "/mcp", rpc("completion/complete", completion)},
	} {
		ask := func(c *h.Client, name string) *h.Reply {
			return c.Do(r[0], strings.ReplaceAll(r[1], "NAME", name), strings.ReplaceAll(r[2], "NAME", name), "X-Request-Id: same")
		}
		ask(acme, "anvils").Want(200).Omits("error")
		hidden, absent := ask(globex, "anvils"), ask(globex, "anvims")
		if hidden.Status != absent.Status || hidden.Body != strings.ReplaceAll(absent.Body, "anvims", "anvils") {
			t.Errorf("%v: another org's gives %d %s, but a missing one %d %s", r, hidden.Status, hidden.Body, absent.Status, absent.Body)
		}
		h.Lacks(t, absent.Body, "anvils")
	}
	h.Contains(t, acme.Post("/tools/anvims__pid", nil).Body, "anvils__pid")

	globex.Get("/metrics?format=prometheus").Want(403)
	globex.Get("/v1/mcp/keys").Want(403)
	globex.Get("/metrics").Is("connections.active_sse_connections", 1).Omits("tools.shared__chat")
	globex.Call("gadgets__chat", M{"text": "the end"}, "X-Connection-Id: watch")
	h.Lacks(t, eventsUpTo(stream, "the end"), "anvils", "acme", "shared")
	session.Do("DELETE", "/mcp", nil)
	if rest := notices.Rest(); len(rest) > 0 {
		t.Errorf("a session was told of another org's servers: %s", rest[0].Raw)
	}
}

func TestAnOrgsMetricsDoNotCountAnothersTraffic(t *testing.T) {
	t.Parallel()
	b := serveOrgs(t, nil)
	acme, globex := orgMember(b, "acme"), orgMember(b, "globex")
	before := globex.Get("/metrics").Want(200)
	const calls = 50
	for range calls {
		acme.Call("shared__pid", nil)
	}
	after := globex.Get("/metrics").Want(200)
	if after.At("servers").Find("name", "shared").Raw != before.At("servers").Find("name", "shared").Raw {
		t.Errorf("another org's process shows: %s, then %s", before.At("servers").Raw, after.At("servers").Raw)
	}
	var counts M
	if after.At("http").Exists() {
		after.Decode("http", &counts)
	}
	for name, value := range counts {
		if n, _ := value.(float64); n >= calls && strings.Contains(name, "requests") {
			t.Errorf("http.%s is %v, which counts another org's requests", name, n)
		}
	}
}

func TestWhatAUsersProcessListsIsNotShownToAnotherOrg(t *testing.T) {
	t.Parallel()
	b := h.Serve(t, M{
		"auth": M{"adminToken": adminToken, "keys": true}, "stateDir": t.TempDir(), "tenancy": M{"enabled": true},
		"mcpServers": M{"f": h.Server(h.Fault(t), M{"scope": "user"})},
	})
	acme, globex := orgMember(b, "acme"), orgMember(b, "globex")
	acme.Call("f__add_tool", M{"name": "acme_plans"})
	h.Eventually(t, "the new tool", func() bool { return strings.Contains(acme.Get("/tools").Body, "acme_plans") })
	shown := globex.Get("/tools").Want(200).Body + globex.Get("/openapi.json").Body + globex.Post("/tools/f__acme_plan", nil).Body
	h.Lacks(t, shown, "acme_plans")
}

func TestThePagesRunAToolForAnOrgAndAUser(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	b := serveOrgs(t, nil)
	h.Exec(t, h.Script(t, "tenancy-browser.mjs", chromium, b.URL, issueKey(b, M{"org": "*", "roles": []string{"service"}}))).Want(0)
}

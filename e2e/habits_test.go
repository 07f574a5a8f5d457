package e2e

import (
	"strings"
	"testing"
	"unicode/utf8"

	h "mcpbridge/e2e/harness"
)

func TestOneServersBadDefinitionsCostNoClientItsList(t *testing.T) {
	t.Parallel()
	const tools = `[{"name":"empty","inputSchema":{}},{"name":"none"},{"name":"choice","inputSchema":{"anyOf":[{"type":"object"}]}},
		{"name":"nulls","description":null,"title":7,"annotations":{"readOnlyHint":"yes"},"icons":[{}],"outputSchema":null,
			"inputSchema":{"type":"object","properties":{"x":true},"required":null}},
		{"name":"dangling","inputSchema":{"type":"object"},"outputSchema":{"type":"object","properties":{"a":{"$ref":"#/$defs/gone"}}}},
		{"name":"accents","description":"caf` + "\xe9" + ` \ud83d","inputSchema":{"type":"object"}},
		{"name":"nullable","inputSchema":{"type":"object","properties":{"a":{"type":"string","enum":["x"],"nullable":true}}}},
		{"name":"hopeless","inputSchema":{"type":"string"}}]`
	b := h.Wrap(t, h.Fault(t, "-tools", tools), "--auth-token", userToken)
	open, user := h.Wrap(t, h.Fault(t, "-tools", tools)), b.As(userToken)
	for _, seen := range []h.Output{
		h.Exec(t, h.Script(t, "sdk-client.mjs", b.URL+"/mcp", userToken, "[]")),
		h.Exec(t, h.Python(t, "python", h.Root("e2e", "tools", "client-python.py"), "auto", open.URL+"/mcp", "[]")),
		h.Exec(t, h.Python(t, "python", h.Root("e2e", "tools", "client-python.py"), "legacy", open.URL+"/mcp", "[]")),
	} {
		h.Contains(t, strings.Join(seen.Want(0).JSON().At("tools").Pluck("name"), " "), "empty none choice nulls dangling accents nullable")
	}
	h.Contains(t, user.Get("/servers").Str("servers.0.problems.0"), `"hopeless" is left out`, `"string"`)
	for _, path := range []string{"/tools", "/openapi.json", "/functions"} {
		body := user.Get(path).Want(200).Body
		wantEqual(t, path+" is Unicode", utf8.ValidString(body) && !strings.Contains(body, `\ud83d`), true)
	}
	user.Call("nullable", M{"a": nil}).Says("nullable")
	user.Post("/tools/nullable", M{"a": 1}).Problem(422, "invalid_arguments")
}

func TestProbingAnOlderPythonServerLeavesTheLogClean(t *testing.T) {
	t.Parallel()
	const program = `import sys; from mcp.server.fastmcp import FastMCP
print("my own words", file=sys.stderr); server = FastMCP("old", log_level="WARNING"); server.tool("one")(lambda: 1); server.run()`
	name, value, _ := strings.Cut(withOutsidePackages(t), "=")
	b := h.Serve(t, M{"mcpServers": M{"old": h.Server(h.Python(t, "python", "-c", program), M{"env": M{name: value}})}})
	b.Call("old__one", nil).Says("1")
	b.Server("old").Is("stderr", []string{"my own words"})
}

func TestClientsOfTheOlderTransportConnect(t *testing.T) {
	t.Parallel()
	base, serve := oauthFront(t, "/team")
	b := serve(M{"auth": M{"keys": true, "adminToken": adminToken},
		"mcpServers": M{"demo": h.Server([]string{h.Binary(t), "demo-server"})}})
	ann, bob := issueKey(b, M{}), issueKey(b, M{})
	h.Exec(t, h.Script(t, "sse-client.mjs", base+"/sse", ann, "demo__")).Want(0)
	h.Exec(t, h.Script(t, "sse-client.mjs", base+"/servers/demo/sse", ann, "")).Want(0)

	b.Get("/sse").Want(401)
	b.As(ann).Post("/sse", h.Initialize("2025-11-25", M{})).Want(405)
	stream := b.As(ann).Stream("GET", "/sse", nil)
	endpoint := strings.TrimPrefix(stream.Next().Raw, "/team")
	b.As(bob).Post(endpoint, h.Message(1, "ping", nil)).Want(404)
	b.As(ann).Post(endpoint, h.Message(2, "ping", nil)).Want(202)
	stream.Next().Is("id", 2)
	b.As(adminToken).Post("/v1/mcp/keys/disable", M{"key": ann}).Want(200)
	stream.Rest()
}

func TestHeadersAreReadAsClientsAndProxiesSendThem(t *testing.T) {
	t.Parallel()
	b := faultBridge(t)
	for _, revision := range []string{"2099-01-01", "1.0", "2025-06-18, 2025-06-18"} {
		header := "MCP-Protocol-Version: " + revision
		opened := b.Post("/mcp", h.Initialize("2099-01-01", M{}), header).Want(200)
		opened.Is("result.protocolVersion", "2025-11-25")
		id := opened.Header.Get("Mcp-Session-Id")
		b.Post("/mcp", h.Message(1, "ping", nil), header, "Mcp-Session-Id: "+id+", "+id).Want(200).Omits("error")
		b.Post("/mcp", h.Message(1, "ping", nil), "MCP-Protocol-Version: 1999", "Mcp-Session-Id: "+id).Want(400)
	}
	b.Post("/mcp", "{").Want(400).Omits("id")
	for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
		peer2026{Client: b.Client}.send(method, M{"taskId": "x"}).Want(400).Is("error.code", -32021)
	}
}

func TestADottedServerNameIsMadeSafeAndNoRuleLosesItsEffect(t *testing.T) {
	t.Parallel()
	b := h.Serve(t, M{
		"mcpServers": M{"awslabs.core": h.Server(h.Fault(t))},
		"profiles": M{"p": M{"allow": []string{"awslabs.core__e*", "awslabs_core__pid"},
			"deny": []string{"awslabs.core__env", "awslabs_*exit"}}},
		"policy": []M{{"name": "old", "when": `tool == "awslabs.core__echo" && has(args.text)`}},
	}, "--profile", "p")
	h.Parse(t, h.JSON(t, b.Tools())).Is("", []string{"awslabs_core__echo", "awslabs_core__pid"})
	b.Post("/tools/awslabs_core__echo", M{"text": "x"}).Problem(403, "denied").Is("rule", "old")
}

func TestTheOfficialClientsReadASloppyResult(t *testing.T) {
	t.Parallel()
	var calls []M
	for _, result := range []M{
		{"content": []M{{"type": "text"}}}, {"content": "plain", "isError": nil}, {"content": []M{{"type": "json", "json": 1}}},
		{"content": []M{{"type": "image", "data": "data:image/png;base64,aA=="}}, "_meta": nil}, {},
		{"content": []M{{"type": "resource", "resource": M{"uri": "a:b", "mimeType": nil}}, {"type": "resource_link", "uri": "a:b"}}},
	} {
		calls = append(calls, M{"name": "raw", "arguments": M{"result": result}})
	}
	url, python := h.Wrap(t, h.Fault(t)).URL+"/mcp", h.Root("e2e", "tools", "client-python.py")
	for _, client := range [][]string{
		h.Script(t, "sdk-client.mjs", url, "", h.JSON(t, calls)), h.Python(t, "python", python, "auto", url, h.JSON(t, calls)),
	} {
		h.Contains(t, h.Exec(t, client).Want(0).Stdout, "plain", "image/png")
	}
}

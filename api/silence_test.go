package api_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

func TestASilentCallSendsSomethingWithin15SecondsWhereverAStreamIsAccepted(t *testing.T) {
	const both, call = "Accept: application/json, text/event-stream",
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__blocks"%s}}`
	stateless := fmt.Sprintf(`,"_meta":{%q:%q,%q:{}}`, mcp.MetaRevision, mcp.Stateless, mcp.MetaCapabilities)
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.Stateless)
		server.Tool("blocks", servertest.Blocks)
		b := apitest.Start(t, t.TempDir(), "auth: {token: a-token-of-some-length}\nservers: {s: {command: COMMAND}}",
			apptest.Servers{"s": server})
		c := b.As("a-token-of-some-length")
		hello := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`
		session := "Mcp-Session-Id: " + c.Do("POST", "/mcp", hello, both).Header("Mcp-Session-Id")
		replies := map[string]*apitest.Reply{
			"plain":   c.Go("POST", "/mcp", fmt.Sprintf(call, ""), both),
			"batch":   c.Go("POST", "/mcp", "["+fmt.Sprintf(call, "")+"]", both),
			"session": c.Go("POST", "/mcp", fmt.Sprintf(call, ""), both, session),
			"2026": c.Go("POST", "/mcp", fmt.Sprintf(call, stateless), both,
				"MCP-Protocol-Version: "+mcp.Stateless, "Mcp-Method: tools/call", "Mcp-Name: s__blocks"),
			"REST": c.Go("POST", "/tools/s__blocks", "{}", "Accept: text/event-stream"),
		}
		for round := 1; round <= 3; round++ {
			time.Sleep(15 * time.Second)
			synctest.Wait()
			for name, reply := range replies {
				if reply.HasEnded() || strings.Count(reply.Body(), "keepalive") < round {
					t.Errorf("%s, after %d s: %q", name, 15*round, reply.Body())
				}
			}
		}
	})
}

func TestAnInitializeThatWaitsForAFirstStartIsKeptAlive(t *testing.T) {
	const both = "Accept: application/json, text/event-stream"
	const settings = "auth: {token: a-token-of-some-length}\n"
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.Stateless)
		server.Tool("echo", servertest.Echo)
		server.DelayStart(100 * time.Second)
		b := apitest.Begin(t, t.TempDir(), settings+"servers: {s: {command: COMMAND}}", apptest.Servers{"s": server})
		c := b.As("a-token-of-some-length")
		hello := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{}}}`
		reply := c.Do("POST", "/mcp", hello, both).Want(200, "serverInfo")
		if got := strings.Count(reply.Body(), "keepalive"); got != 7 {
			t.Errorf("100 s of waiting have %d keepalives", got)
		}
		session := "Mcp-Session-Id: " + reply.Header("Mcp-Session-Id")
		c.Do("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, both, session).Want(200, "s__echo")
		c.Do("DELETE", "/mcp", "", session).Want(204)
	})
}

package api_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

// BenchmarkCall takes a call from its request to its reply, with no socket. The figures include the ledger and the server in memory.
func BenchmarkCall(b *testing.B) {
	const adminToken, arguments = "the-admins-own-token", `{"text":"hello"}`
	const rpc = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s0__echo","arguments":` + arguments + `}}`
	for name, c := range map[string]struct {
		path, body      string
		isUser, isKeyed bool
	}{
		"REST":                    {path: "/tools/s0__echo", body: arguments},
		"MCP":                     {path: "/mcp", body: rpc},
		"a user among 20 servers": {path: "/tools/s0__echo", body: arguments, isUser: true},
		"an idempotency key":      {path: "/tools/s0__echo", body: arguments, isKeyed: true},
	} {
		b.Run(name, func(b *testing.B) {
			settings, servers, count := "servers:\n", apptest.Servers{}, 1
			if c.isUser {
				settings, count = "auth: {userTokens: true, adminToken: "+adminToken+"}\n"+settings, 20
			}
			for n := range count {
				settings += fmt.Sprintf("  s%d: {command: COMMAND}\n", n)
				servers["s"+strconv.Itoa(n)] = servertest.New(mcp.LatestHandshake)
				servers["s"+strconv.Itoa(n)].Tool("echo", servertest.Echo)
			}
			running := apitest.Start(b, b.TempDir(), settings, servers)
			request := httptest.NewRequest(http.MethodPost, apitest.URL+c.path, strings.NewReader(c.body))
			if c.isUser {
				token := running.As(adminToken).Do("POST", "/v1/tokens", `{"user": "ann"}`).Want(200).Text("token")
				request.Header.Set("Authorization", "Bearer "+token)
			}
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				if c.isKeyed {
					request.Header.Set("Idempotency-Key", strconv.Itoa(n))
				}
				request.Body = io.NopCloser(strings.NewReader(c.body))
				reply := httptest.NewRecorder()
				running.ServeHTTP(reply, request)
				if !strings.Contains(reply.Body.String(), "hello") {
					b.Fatal(reply.Body)
				}
			}
		})
	}
}

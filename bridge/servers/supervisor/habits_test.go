package supervisor_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/mcp"
)

const oneServer = "mcpServers: {s: {command: COMMAND}}\n"

func TestAnEmptyCursorIsFollowedUnlessItMeantTheEnd(t *testing.T) {
	const first = `{"tools":[{"name":"a"}],"nextCursor":""}`
	for second, want := range map[string]int{`{"tools":[{"name":"b"}]}`: 2, first: 1} {
		synctest.Test(t, func(t *testing.T) {
			server := servertest.New("2024-10-07")
			server.Handle(mcp.ListTools, func(_ context.Context, call *servertest.Call) (string, error) {
				return map[string]string{"": first, `""`: second}[call.Get("cursor")], nil
			})
			listing := apptest.Start(t, oneServer, apptest.Servers{"s": server}).Directory.Routing().Servers[0].Lists.Listing()
			equal(t, "tools", len(listing.Items(catalog.Tools)), want)
			equal(t, "revision", listing.Revision, mcp.FirstRelease)
		})
	}
}

func TestAListenThatTheServerCancelsIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.Stateless)
		apptest.Start(t, oneServer, apptest.Servers{"s": server})
		server.Notify(mcp.Cancelled, `{"requestId":`+server.Requests(mcp.Listen)[0].ID+`}`)
		time.Sleep(time.Minute)
		equal(t, "listens", len(server.Requests(mcp.Listen)), 2)
	})
}

func TestWhatAUsersProcessCanAskDoesNotDependOnTheirFirstClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.LatestHandshake)
		server.Tool("told", func(_ context.Context, call *servertest.Call) (string, error) {
			hello := call.Process.Requests(mcp.Initialize)[0]
			return servertest.Text(hello.Get("capabilities", "elicitation") + hello.Get("capabilities", "sampling")), nil
		})
		running := apptest.Start(t, oneServer+"auth: {keys: true}", apptest.Servers{"s": server})
		for _, declared := range []string{mcp.SilentCapabilities, `{"sampling":{"tools":{}},"roots":{}}`, mcp.WebCapabilities} {
			caller := apptest.User(declared)
			caller.Client.Capabilities = []byte(declared)
			result, err := running.Gateway.Do(t.Context(), bridge.NewCall(caller, mcp.CallTool, "s__told", nil))
			equal(t, "error", err, nil)
			equal(t, declared, result.Texts()[0], `{"form":{},"url":{}}{"tools":{}}`)
		}
	})
}

func TestAnOverrideThatFitsNoToolIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.Stateless)
		server.DefineTool(`{"name":"a","inputSchema":{"properties":{"tenant":{}}}}`, servertest.Echo)
		running := apptest.Start(t, "mcpServers: {s: {command: COMMAND, overrides: {a: {args: {tennant: x}}, b: {name: c}}}}",
			apptest.Servers{"s": server})
		equal(t, "problems", len(running.Directory.Routing().Statuses(new(apptest.User("ann")))[0].Problems), 2)
	})
}

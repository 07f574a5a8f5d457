package exchange_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wait"
)

const writer = `{"name":"write","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false,"openWorldHint":false}}`

func TestCallsTakeTurnsAmongProcessesThatCanWriteTheSameFiles(t *testing.T) {
	for name, c := range map[string]struct {
		keys, tool string
		each, all  time.Duration
	}{
		"a local writer":            {"scope: user", "write", 100 * time.Millisecond, 400 * time.Millisecond},
		"a slow one":                {"scope: user", "write", 5 * time.Second, 8 * time.Second},
		"one that declares nothing": {"scope: user", "plain", time.Second, time.Second},
		"unlike launches":           {`env: {U: "${principal}"}`, "write", time.Second, time.Second},
		"sandboxes with no folder":  {"scope: user, sandbox: {}", "write", time.Second, time.Second},
		"a folder in common":        {`env: {U: "${principal}"}, sandbox: {write: [/srv]}`, "write", time.Second, 4 * time.Second},
		"concurrency":               {"concurrency: 2", "plain", 5 * time.Second, 10 * time.Second},
	} {
		inEachEra(t, name, func(t *testing.T, server *servertest.Server) {
			work := func(ctx context.Context, _ *servertest.Call) (string, error) {
				return servertest.Text("done"), wait.Sleep(ctx, c.each)
			}
			server.DefineTool(writer, work)
			server.Tool("plain", work)
			running := apptest.Start(t, "servers: {s: {command: COMMAND, asks: [], "+c.keys+"}}", apptest.Servers{"s": server})
			began := time.Now()
			var callers sync.WaitGroup
			for _, user := range []string{"a", "b", "c", "d"} {
				callers.Go(func() {
					if _, err := running.Gateway.Do(t.Context(), apptest.ToolCall(t, apptest.User(user), "s__"+c.tool, "{}")); err != nil {
						t.Error(err)
					}
				})
			}
			callers.Wait()
			if took := time.Since(began); took != c.all {
				t.Errorf("four calls took %s, want %s", took, c.all)
			}
		})
	}
}

func TestACallGivesUpItsTurnWhenItAsks(t *testing.T) {
	inEachEra(t, "concurrency", func(t *testing.T, server *servertest.Server) {
		server.Tool("asks", asks(1))
		server.Tool("echo", servertest.Echo)
		running := apptest.Start(t, "servers: {s: {command: COMMAND, concurrency: 1}}", apptest.Servers{"s": server})
		asking := apptest.ToolCall(t, apptest.User("a"), "s__asks", "{}")
		asking.Sink = slowSink{takes: time.Minute}
		go func() { _, _ = running.Gateway.Do(t.Context(), asking) }()
		synctest.Wait()
		began := time.Now()
		_, err := running.Gateway.Do(t.Context(), apptest.ToolCall(t, apptest.User("b"), "s__echo", "{}"))
		if err != nil || time.Since(began) > 0 {
			t.Errorf("the next call gave %v after %s", err, time.Since(began))
		}
	})
}

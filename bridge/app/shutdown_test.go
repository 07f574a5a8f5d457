package app_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/observe/audit"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

// slowArchive takes its time over a call's ending.
type slowArchive struct {
	jobs.Archive
	takes time.Duration
	saved atomic.Bool
}

func (a *slowArchive) Save(_ context.Context, record *jobs.Record, _ time.Duration) error {
	if record.Status.Ended() {
		time.Sleep(a.takes)
		a.saved.Store(true)
	}
	return nil
}

func (*slowArchive) Delete(context.Context, string, string) error { return nil }

func (*slowArchive) Settle(context.Context, string, bool) (bool, error) { return true, nil }

// savingNode returns a node whose one background call has run, and is now saving its ending.
func savingNode(t *testing.T, archive *slowArchive) *app.App {
	t.Helper()
	t.Cleanup(func() { time.Sleep(archive.takes) })
	server := servertest.New(mcp.Stateless)
	server.Tool("echo", servertest.Echo)
	node := apptest.Start(t, "servers: {s: {command: COMMAND}}", apptest.Servers{"s": server}, func(parts *app.Parts) {
		parts.Storage.Node, parts.Storage.Jobs.Archive = "node", archive
	})
	for range 2 { // the repeat is discarded, and must not be waited for
		started, err := node.Jobs.Start(t.Context(), apptest.ToolCall(t, apptest.User("ann"), "s__echo", `{}`), "key")
		if err == nil {
			err = started.AwaitAdmission(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	synctest.Wait()
	return node
}

func TestStoppingWaitsForABackgroundCallsEndingToBeSaved(t *testing.T) {
	const drainTimeout = time.Minute
	drain := func(node *app.App) {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		node.Drain(ctx)
	}
	for name, c := range map[string]struct {
		stop             func(*app.App)
		saveTakes, waits time.Duration
	}{
		"Drain":                  {drain, 30 * time.Second, 30 * time.Second},
		"Drain, up to its limit": {drain, time.Hour, drainTimeout},
		"Close":                  {(*app.App).Close, time.Second, time.Second},
		"Close, up to its limit": {(*app.App).Close, time.Hour, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				archive := &slowArchive{takes: c.saveTakes}
				node := savingNode(t, archive)
				began := time.Now() // the clock is synctest's
				c.stop(node)
				waited, saved := time.Since(began), archive.saved.Load()
				if waited != c.waits || saved != (c.saveTakes == c.waits) {
					t.Errorf("it returned after %s, want %s; the ending was saved: %t", waited, c.waits, saved)
				}
			})
		})
	}
}

// slowCaller holds its call up on the way to the server.
type slowCaller struct{ bridge.Silent }

func (slowCaller) Admitted(bridge.Route) { time.Sleep(time.Second) }

func TestCloseWaitsForTheLedgerLineOfACallThatItFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger, err := audit.Open(filepath.Join(t.TempDir(), "ledger"), 1<<20, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		server := servertest.New(mcp.Stateless)
		server.Tool("blocks", servertest.Blocks)
		node := apptest.Start(t, "servers: {s: {command: COMMAND}}", apptest.Servers{"s": server},
			func(parts *app.Parts) { parts.Ledger = ledger })
		call := apptest.ToolCall(t, apptest.User("ann"), "s__blocks", `{}`)
		call.Sink = slowCaller{}
		var calling sync.WaitGroup
		defer calling.Wait()
		calling.Go(func() { _, _ = node.Gateway.Do(t.Context(), call) })
		synctest.Wait()

		node.Close()
		if err := ledger.Close(); err != nil {
			t.Fatal(err)
		}
		if lines, err := ledger.Recent(10, 0); err != nil || len(lines) != 1 {
			t.Errorf("the ledger has %q (%v), want the call's line", lines, err)
		}
	})
}

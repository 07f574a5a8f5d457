package prestart_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/mcp"
)

const (
	startTakes  = time.Second
	processSize = 10 << 20
	// own is the settings of a server whose files are each user's own.
	own = `command: COMMAND, cwd: "${userDir}"`
)

// rig is a bridge on two cores, whose servers a, b and c have the tools read and add.
type rig struct {
	*app.App
	t       *testing.T
	servers apptest.Servers
	notes   servertest.Notes
	isBusy  atomic.Bool
}

func run(t *testing.T, settings string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, servers: apptest.Servers{}}
		for _, name := range []string{"a", "b", "c"} {
			server := servertest.New(mcp.LatestHandshake)
			server.UseMemory(processSize)
			server.ComputeAtStart(startTakes)
			server.OnLaunch(r.notes.Load)
			server.DefineTool(`{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`, servertest.Echo)
			server.Tool("add", r.notes.Add)
			r.servers[name] = server
		}
		r.App = apptest.Start(t, "auth: {keys: true}\n"+settings, r.servers, func(parts *app.Parts) {
			parts.Cores = r
			parts.Limits.Starts = 2
		})
		pass(time.Second)
		test(r)
	})
}

func (r *rig) IsIdleFor(ctx context.Context, window time.Duration) bool {
	return wait.Sleep(ctx, window) == nil && !r.isBusy.Load()
}

func pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

func inTeam(name, team string) bridge.Caller {
	caller := apptest.User(name)
	caller.Principal.Claims = fmt.Appendf(nil, `{"team":%q}`, team)
	return caller
}

func (r *rig) mint(caller bridge.Caller) {
	verify := func(context.Context) (*auth.Principal, error) { return caller.Principal, nil }
	r.ExpectHolder(app.Holder{User: caller.Principal.DataOwner(), Verify: verify})
}

// arrive mints a token, and leaves time for the starts.
func (r *rig) arrive(caller bridge.Caller) {
	r.mint(caller)
	pass(5 * startTakes)
}

type restartSink struct {
	bridge.Silent
	t *testing.T
}

func (s restartSink) Restarted(server string) {
	s.t.Errorf("the caller is told that %s restarted", server)
}

// call returns how long a call took, which must succeed in the caller's first process.
func (r *rig) call(caller bridge.Caller, tool, note string) time.Duration {
	r.t.Helper()
	call := apptest.ToolCall(r.t, caller, tool, fmt.Sprintf(`{"note":%q}`, note))
	call.Sink = restartSink{t: r.t}
	began := time.Now()
	if _, err := r.Gateway.Do(r.t.Context(), call); err != nil {
		r.t.Error(err)
	}
	return time.Since(began)
}

// wantRunning takes the users' processes, as "server:user" in order.
func (r *rig) wantRunning(want string) {
	r.t.Helper()
	var running []string
	for name, server := range r.servers {
		for _, process := range server.Running() {
			if process.Launch.Owner != "" {
				running = append(running, name+":"+process.Launch.Owner)
			}
		}
	}
	slices.Sort(running)
	equal(r.t, "running", strings.Join(running, " "), want)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

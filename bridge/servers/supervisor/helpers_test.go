package supervisor_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/pool"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// fixture is a supervisor whose command "f" is a server in memory, with the tools echo and block.
type fixture struct {
	*supervisor.Supervisor
	t        *testing.T
	program  *servertest.Server
	commands servertest.Commands
	observed *recorder
}

const mebibyte = 1 << 20

func inRevision(t *testing.T, revision string, test func(*testing.T, *fixture)) {
	withLimits(t, revision, pool.Limits{Memory: 1 << 40, Processes: 4096, Starts: 64}, test)
}

func withLimits(t *testing.T, revision string, limits pool.Limits, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, program: newProgram(revision), observed: &recorder{}}
		f.commands = servertest.Commands{"f": f.program}
		f.Supervisor = supervisor.New(supervisor.Options{
			Dial: f.commands.Dial, Observer: f.observed, Limits: limits, Log: slog.New(slog.NewTextHandler(f.observed, nil)),
		})
		defer f.Close()
		test(t, f)
	})
}

func run(t *testing.T, test func(*testing.T, *fixture)) { inRevision(t, mcp.LatestHandshake, test) }

func inBothRevisions(t *testing.T, test func(*testing.T, *fixture)) {
	for _, revision := range []string{mcp.LatestHandshake, mcp.Stateless} {
		t.Run(revision, func(t *testing.T) { inRevision(t, revision, test) })
	}
}

func newProgram(revision string) *servertest.Server {
	program := servertest.New(revision)
	program.Tool("echo", servertest.Echo)
	program.Tool("block", servertest.Blocks)
	return program
}

// apply loads the settings, and lets all happen that takes no time.
func (f *fixture) apply(settings ...config.Server) (servers []*supervisor.Server) {
	f.Apply(settings, func(next []*supervisor.Server) { servers = next })
	synctest.Wait()
	return servers
}

// start applies the settings of "f" alone, with changes.
func (f *fixture) start(changes ...func(*config.Server)) *supervisor.Server {
	settings := servertest.Settings("f")
	for _, change := range changes {
		change(&settings)
	}
	return f.apply(settings)[0]
}

func perUser(s *config.Server)    { s.Scope = config.ScopeUser }
func perSession(s *config.Server) { s.Scope = config.ScopeSession }

func user(name string) *launch.Owner {
	return &launch.Owner{Claimant: share.Claimant{Name: name}, User: config.User{Principal: name}}
}

func session(id string) *launch.Owner {
	return &launch.Owner{Claimant: share.Claimant{Sole: true}, Conversation: id}
}

func (f *fixture) acquire(server *supervisor.Server, owner *launch.Owner) instance.Lease {
	f.t.Helper()
	lease, err := server.Pool.Acquire(f.t.Context(), owner, instance.MayWrite)
	if err != nil {
		f.t.Fatal(err)
	}
	return lease
}

func toolCall(name string) *upstream.Request {
	return &upstream.Request{Method: mcp.CallTool, Subject: name, Params: rawjson.Object{rawjson.Text("name", name)}}
}

// call makes a call that must succeed, and returns the process that served it.
func (f *fixture) call(server *supervisor.Server, owner *launch.Owner) *servertest.Process {
	f.t.Helper()
	lease := f.acquire(server, owner)
	defer lease.Release()
	return f.callOn(lease)
}

func (f *fixture) callOn(lease instance.Lease) *servertest.Process {
	f.t.Helper()
	program := f.commands[lease.Instance.Plan.Server.Command]
	before := program.Requests(mcp.CallTool)
	if _, err := lease.Conn.Do(f.t.Context(), toolCall("echo")); err != nil {
		f.t.Fatal(err)
	}
	served := slices.DeleteFunc(program.Requests(mcp.CallTool), func(call *servertest.Call) bool { return slices.Contains(before, call) })
	return served[0].Process
}

// timeOut does what the gateway does with a call that gets no reply within the call timeout.
func (f *fixture) timeOut(server *supervisor.Server, tool string) {
	f.t.Helper()
	lease := f.acquire(server, nil)
	defer lease.Release()
	ctx, cancel := context.WithTimeout(f.t.Context(), server.Config.CallTimeout)
	defer cancel()
	_, err := lease.Conn.Do(ctx, toolCall(tool))
	wantFault(f.t, err, fault.Timeout, "")
	lease.Upkeep().RequestPing()
}

// pass lets time pass, and all happen that is due at its end.
func pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

func names(listing *catalog.Listing, kind catalog.Kind) string {
	var all []string
	for _, item := range listing.Items(kind) {
		all = append(all, item.UpstreamName)
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}

func distinct(t *testing.T, processes ...*servertest.Process) {
	t.Helper()
	for i, process := range processes {
		if first := slices.Index(processes, process); first != i {
			t.Errorf("processes %d and %d are the same", first, i)
		}
	}
}

func wantFault(t *testing.T, err error, code fault.Code, detail string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), detail) {
		t.Fatalf("got %v, want %s with %q", err, code, detail)
	}
}

// recorder is the supervisor's observer and its log.
type recorder struct {
	mu     sync.Mutex
	lines  strings.Builder
	topics map[upstream.Topic]bool
}

func (r *recorder) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lines.Write(line)
}

// take returns what has been logged and observed since it was last called.
func (r *recorder) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.lines.Reset()
	return r.lines.String()
}

func (r *recorder) Listed(_ *supervisor.Server, key launch.Key, changed []catalog.Kind) {
	for _, kind := range changed {
		_, _ = fmt.Fprintf(r, "listed %s for %q\n", kind.Field(), key.Owner)
	}
}

func (r *recorder) StateChanged(server *supervisor.Server) {
	_, _ = fmt.Fprintf(r, "now %s\n", server.Status().State)
}

func (r *recorder) Notified(_ *supervisor.Server, _ *instance.Instance, method string, params []byte) {
	_, _ = fmt.Fprintf(r, "notified %s %s\n", method, params)
}

func (r *recorder) Lost(_ *supervisor.Server, owner string, status supervisor.Status) {
	if status.State == supervisor.Idle {
		_, _ = fmt.Fprintf(r, "evicted %s\n", owner)
	}
}

func (r *recorder) OwnStateChanged(_ *supervisor.Server, owner string, status supervisor.Status) {
	_, _ = fmt.Fprintf(r, "now %s for %s\n", status.State, owner)
}

func (r *recorder) Topics(_, _ string) map[upstream.Topic]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.topics)
}

func (r *recorder) setTopics(topics map[upstream.Topic]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.topics = topics
}

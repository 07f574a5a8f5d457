package jobs_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// stream keeps each event as "owner connection type data".
type stream struct {
	mu     sync.Mutex
	events []string
}

func (s *stream) PublishLabeled(key sse.Key, _, eventType string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, fmt.Sprintf("%s %s %s %s", key.Owner, key.ID, eventType, data))
}

// rig is a bridge with one server, a runner over its gateway, and a caller.
type rig struct {
	*testing.T
	app    *app.App
	server *servertest.Server
	stream *stream
	runner *jobs.Runner
	caller bridge.Caller
}

func withRig(t *testing.T, test func(r *rig)) { withBridge(t, mcp.LatestHandshake, "", test) }

func withBridge(t *testing.T, revision, yaml string, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, server: servertest.New(revision), stream: &stream{}, caller: apptest.User("ann")}
		r.caller.Connection = "tab"
		r.server.Tool("echo", servertest.Echo)
		r.server.Tool("blocks", servertest.Blocks)
		r.server.DefineTool(`{"name":"typed","inputSchema":{"type":"object","required":["n"]}}`, servertest.Echo)
		r.server.Tool("raw", func(_ context.Context, call *servertest.Call) (string, error) { return call.Get("arguments"), nil })
		r.server.Tool("slow", func(ctx context.Context, call *servertest.Call) (string, error) {
			if err := wait.Sleep(ctx, time.Second); err != nil {
				return "", err
			}
			call.Process.Notify(mcp.Progress, `{"progressToken":`+call.Get("_meta", mcp.MetaProgress)+`,"progress":1,"total":4}`)
			call.Log("info", "working")
			return servertest.Text("done"), wait.Sleep(ctx, time.Minute)
		})
		r.server.Tool("asks", func(ctx context.Context, call *servertest.Call) (string, error) {
			answer, err := call.Ask(ctx, mcp.Elicit, servertest.Form)
			return servertest.Text(answer), err
		})
		r.app = apptest.Start(t, "servers: {s: {command: COMMAND}}\n"+yaml, apptest.Servers{"s": r.server})
		r.configure(func(*jobs.Options) {})
		test(r)
	})
}

// configure gives the rig a new runner.
func (r *rig) configure(change func(*jobs.Options)) {
	options := jobs.Options{
		Gateway: r.app.Gateway, Events: r.stream, Links: r.app.Links, Routing: r.app.Directory.Routing,
		Storage:     jobs.Storage{Tables: storage.InMemory},
		MaxDetached: 100, Budget: 64 << 20, Retention: 24 * time.Hour,
	}
	change(&options)
	r.runner = jobs.NewRunner(options)
}

func (r *rig) as(user string) *rig {
	other := *r
	other.caller = apptest.User(user)
	return &other
}

type gatewayFunc func(context.Context, *bridge.Call) (mcp.Result, error)

func (f gatewayFunc) Do(ctx context.Context, call *bridge.Call) (mcp.Result, error) {
	call.Sink.Admitted(bridge.Route{})
	call.ReachedBackend = true
	return f(ctx, call)
}

func (r *rig) try(tool, arguments, key string) (*jobs.Job, error) {
	call := apptest.ToolCall(r, r.caller, "s__"+tool, arguments)
	call.Background = true
	request, leave := context.WithCancel(r.Context())
	defer leave()
	return r.runner.Start(request, call, key)
}

// start returns a job that has ended or blocks.
func (r *rig) start(tool, arguments, key string) *jobs.Job {
	r.Helper()
	job, err := r.try(tool, arguments, key)
	r.check(err)
	synctest.Wait()
	return job
}

func (r *rig) follow(tool, arguments string) (mcp.Result, error) {
	return r.runner.Follow(r.Context(), apptest.ToolCall(r, r.caller, "s__"+tool, arguments))
}

func (r *rig) find(id string) (*jobs.Job, error) { return r.runner.Job(r.Context(), &r.caller, id) }

func (r *rig) isKept(id string) bool {
	_, err := r.find(id)
	return err == nil
}

// listed returns one member of each of the caller's jobs.
func (r *rig) listed(member string) (values []string) {
	r.Helper()
	documents, err := r.runner.List(r.Context(), &r.caller, r.caller.Principal.Owner())
	r.check(err)
	for _, document := range documents {
		values = append(values, rawjson.String(rawjson.Get(document, member)))
	}
	return values
}

func (r *rig) runs() int { return len(r.server.Requests(mcp.CallTool)) }

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) want(got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("got %.500v, want %v", fmt.Sprint(got), want)
	}
}

func (r *rig) wantFault(err error, code fault.Code, detail string) {
	r.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), detail) {
		r.Errorf("got %v, want %s with %q", err, code, detail)
	}
}

func (r *rig) wantEvents(types ...string) {
	r.Helper()
	var got []string
	for _, event := range r.stream.events {
		got = append(got, strings.Fields(event)[2])
	}
	if !slices.Equal(got, types) {
		r.Fatalf("got the events %.300q, want %q", r.stream.events, types)
	}
}

// event returns a member of an event's data.
func (r *rig) event(index int, path ...string) string {
	return plain(rawjson.Get([]byte(strings.SplitN(r.stream.events[index], " ", 4)[3]), path...))
}

// shown returns a member of a job's document.
func shown(job *jobs.Job, path ...string) string {
	return plain(rawjson.Get(bytes.Join(job.Document(), nil), path...))
}

// plain takes the quotes off a string, and leaves other JSON as it is.
func plain(value []byte) string {
	if bytes.HasPrefix(value, []byte(`"`)) {
		return rawjson.String(value)
	}
	return string(value)
}

func errorOf[T any](_ T, err error) error { return err }

func sleep(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

func padded(size int) string { return servertest.Text(strings.Repeat("x", size)) }

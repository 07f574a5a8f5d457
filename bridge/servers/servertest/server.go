// Package servertest is an MCP server in memory, for tests. It needs no process and no socket, so it works inside a
// testing/synctest bubble.
//
//	server := servertest.New(mcp.Stateless)
//	server.Tool("slow", func(ctx context.Context, call *servertest.Call) (string, error) {
//		call.Progress(1, "working")
//		return servertest.Text("done"), wait.Sleep(ctx, time.Minute)
//	})
//	servers := supervisor.New(supervisor.Options{Dial: server.Dial, ...})
package servertest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Handler answers a request with its result, as JSON. A *jsonrpc.Error keeps its code.
// ctx ends when the request is cancelled or the process ends.
type Handler func(ctx context.Context, call *Call) (string, error)

// Server is a program that can be launched any number of times. It is safe for concurrent use,
// and a change to it shows at once in the processes that are running.
type Server struct {
	revision string

	mu           sync.Mutex
	capabilities string
	tools        []tool
	prompts      [][]byte
	resources    [][]byte
	contents     map[string]string
	handlers     map[string]Handler
	startDelay   time.Duration
	startError   error
	startWork    time.Duration
	memory       int64
	onLaunch     func(*Process)
	launches     []*Process
}

type tool struct {
	name       string
	definition []byte
	run        Handler
}

// New makes a server that speaks one revision, such as mcp.LatestHandshake or mcp.Stateless, and offers nothing yet.
func New(revision string) *Server {
	return &Server{
		revision: revision,
		capabilities: `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
			`"resources":{"listChanged":true,"subscribe":true},"logging":{}}`,
		contents: map[string]string{},
		handlers: map[string]Handler{},
	}
}

// Settings returns those of a shared server, with the defaults that loading a file would fill in.
func Settings(name string) config.Server {
	return config.Server{
		Name: name, Command: name, Type: "stdio", Scope: config.ScopeShared, Replicas: 1,
		IdleTimeout: 10 * time.Minute, CallTimeout: time.Minute, StartTimeout: 2 * time.Minute,
	}
}

// Tool adds or replaces a tool that takes any arguments. It announces nothing: see Notify.
func (s *Server) Tool(name string, run Handler) {
	s.DefineTool(fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name), run)
}

// DefineTool is Tool with the whole definition, as JSON.
func (s *Server) DefineTool(definition string, run Handler) {
	name := rawjson.String(rawjson.Get([]byte(definition), "name"))
	s.RemoveTool(name)
	s.locked(func() { s.tools = append(s.tools, tool{name, []byte(definition), run}) })
}

// RemoveTool takes a tool off the list.
func (s *Server) RemoveTool(name string) {
	s.locked(func() { s.tools = slices.DeleteFunc(s.tools, func(t tool) bool { return t.name == name }) })
}

// Prompt adds a prompt of one message.
func (s *Server) Prompt(name, text string) {
	s.locked(func() {
		s.prompts = append(s.prompts, rawjson.Build(rawjson.Text("name", name)))
		s.contents[mcp.GetPrompt+name] = text
	})
}

// Resource adds a text resource.
func (s *Server) Resource(uri, text string) {
	s.locked(func() {
		s.resources = append(s.resources, rawjson.Build(rawjson.Text("uri", uri), rawjson.Text("name", uri)))
		s.contents[mcp.ReadResource+uri] = text
	})
}

// Handle answers a method in the server's place.
func (s *Server) Handle(method string, handler Handler) {
	s.locked(func() { s.handlers[method] = handler })
}

// Declare replaces the capabilities, as JSON.
func (s *Server) Declare(capabilities string) { s.locked(func() { s.capabilities = capabilities }) }

// DelayStart makes later launches answer nothing for a while.
func (s *Server) DelayStart(delay time.Duration) { s.locked(func() { s.startDelay = delay }) }

// ComputeAtStart is DelayStart for launches that use the processor meanwhile.
func (s *Server) ComputeAtStart(work time.Duration) {
	s.locked(func() { s.startDelay, s.startWork = work, work })
}

// UseMemory makes later launches measure this many bytes.
func (s *Server) UseMemory(bytes int64) { s.locked(func() { s.memory = bytes }) }

// OnLaunch has hook called with each later process, before that reads anything.
func (s *Server) OnLaunch(hook func(*Process)) { s.locked(func() { s.onLaunch = hook }) }

// FailStart makes later launches fail with err, or succeed again if it is nil.
func (s *Server) FailStart(err error) { s.locked(func() { s.startError = err }) }

// Dial is a launch.Dialer. It launches a process, whatever the settings name.
func (s *Server) Dial(_ context.Context, spec launch.Spec) (upstream.Transport, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	process := newProcess(s, spec, s.startDelay)
	process.startWork = s.startWork
	process.Grow(s.memory)
	s.launches = append(s.launches, process)
	if s.startError != nil {
		process.end(s.startError)
		return nil, s.startError
	}
	if s.onLaunch != nil {
		s.onLaunch(process)
	}
	return process, nil
}

// Commands holds several servers, each under the command that launches it.
type Commands map[string]*Server

// Dial is a launch.Dialer.
func (c Commands) Dial(ctx context.Context, spec launch.Spec) (upstream.Transport, error) {
	server := c[spec.Server.Command]
	if server == nil {
		return nil, fmt.Errorf("command %q not found", spec.Server.Command)
	}
	return server.Dial(ctx, spec)
}

// Launches returns every process so far, oldest first, with those that failed to start.
func (s *Server) Launches() []*Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.launches)
}

// Running returns the processes that have not ended, oldest first.
func (s *Server) Running() []*Process { return slices.DeleteFunc(s.Launches(), (*Process).Ended) }

// Requests returns the requests and notifications of a method that any process has got.
func (s *Server) Requests(method string) []*Call {
	var calls []*Call
	for _, process := range s.Launches() {
		calls = append(calls, process.Requests(method)...)
	}
	return calls
}

// Notify sends a notification from every running process. params is JSON, or empty.
func (s *Server) Notify(method, params string) {
	for _, process := range s.Running() {
		process.Notify(method, params)
	}
}

func (s *Server) stateless() bool { return s.revision == mcp.Stateless }

func (s *Server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

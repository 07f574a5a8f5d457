package bridge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Call is one request for a server to do something. It goes through Gateway.Do once.
type Call struct {
	Caller
	Method string
	// Name is the tool, prompt, resource or task as the caller knows it.
	Name string
	// Params and Meta are the request's, less _meta in the first and the protocol's own keys in the second.
	Params rawjson.Object
	Meta   rawjson.Object
	Sink   Sink

	// CheckArguments makes the bridge check them against the tool's schema. MCP leaves that to the server.
	CheckArguments bool
	// CheckTool, if set, lets the transport refuse a call once its tool is known.
	CheckTool func(*catalog.Item) error
	// Background lifts the call timeout, since nobody is waiting on the line.
	Background bool

	// Granted names the bridge's own questions that the caller has accepted for this call.
	Granted []string
	// Approval is set, for the record, once a rule has wanted the caller's approval.
	Approval Approval
	// given holds the caller's arguments once Params has fixed ones too.
	given []byte
	// flag is the latest rule by which the scan found something.
	flag string
	// operation is set for a call that an Operation has made.
	operation *boundOperation
	// ReachedBackend is set once a server, or another backend, may have seen the call.
	ReachedBackend bool
}

// NewCall makes a call whose caller hears nothing but the outcome.
func NewCall(caller Caller, method, name string, params rawjson.Object) *Call {
	return &Call{Caller: caller, Method: method, Name: name, Params: params, Sink: Silent{}}
}

// NewWebCall is NewCall for a tool or prompt and a caller that does not speak MCP. arguments must be valid JSON.
func NewWebCall(caller Caller, method, name string, arguments []byte) (*Call, error) {
	if !rawjson.IsObject(arguments) {
		return nil, fault.New(fault.InvalidArguments, "the arguments must be a JSON object")
	}
	caller.Client.Capabilities = []byte(mcp.WebCapabilities)
	call := NewCall(caller, method, name, rawjson.Object{rawjson.Field("arguments", arguments)})
	call.CheckArguments = true
	return call, nil
}

// Arguments are those of a tool or a prompt: {} if the caller sent none.
func (c *Call) Arguments() []byte {
	if arguments := c.Params.Get("arguments"); arguments != nil {
		return arguments
	}
	return []byte("{}")
}

// GivenArguments are Arguments less those that the operator has fixed.
func (c *Call) GivenArguments() []byte {
	if c.given != nil {
		return c.given
	}
	return c.Arguments()
}

// Approval is what came of asking the caller to approve a call.
type Approval struct{ Rule, Outcome string }

// MayHaveRun reports whether a call that has ended with err can have had any effect.
func (c *Call) MayHaveRun(err error) bool {
	return c.ReachedBackend && !SaysNothingRan(err)
}

// SaysNothingRan reports whether an error tells its caller that the call can safely be made again.
func SaysNothingRan(err error) bool {
	return fault.Is(err, fault.ServerUnavailable) || fault.Is(err, fault.Overloaded) || fault.Is(err, fault.SignInRequired)
}

// IsAboutTask reports whether Name is the id of a task.
func (c *Call) IsAboutTask() bool {
	return slices.Contains([]string{mcp.GetTask, mcp.UpdateTask, mcp.CancelTask, mcp.TaskResult}, c.Method)
}

// noteScan keeps what a scan found for the record, and passes on its verdict.
func (c *Call) noteScan(flag string, verdict error) error {
	c.flag = cmp.Or(flag, c.flag)
	return verdict
}

// MaxNameLength bounds a method, and cuts a name that is no tool's before it is kept.
const MaxNameLength = 256

// IsExtension reports whether a method lies outside the protocol's own, and so may be passed to a server unread.
func IsExtension(method string) bool {
	reserved := []string{
		"tools", "prompts", "resources", "tasks", "completion", "logging",
		"subscriptions", "notifications", "server", "initialize", "ping",
	}
	// A lenient server could take "Tools/Call" for the method that the gates guard.
	return len(method) <= MaxNameLength && !slices.Contains(reserved, strings.ToLower(strings.ToUpper(namespaceOf(method))))
}

func namespaceOf(method string) string {
	namespace, _, _ := strings.Cut(strings.TrimSpace(method), "/")
	return namespace
}

// Sink is the caller's side of a running call.
type Sink interface {
	// Admitted says that the call has passed the gates of a route. It may be said more than once.
	Admitted(Route)
	// Sending says that a backend is about to see the call. With an error, none does.
	Sending() error
	// Progress and Log take a notification's params, on the goroutine of the call.
	// Only the progress of a task that the call has handed to its caller comes later.
	Progress(rawjson.Object)
	Log(rawjson.Object)
	// Restarted says that the reply is the first from a process which has replaced the caller's earlier one, and all that it held.
	Restarted(server string)
	// Ask puts questions, in the form of inputRequests, to the caller, and returns an answer for each.
	// It may run on several goroutines at once.
	Ask(ctx context.Context, requests rawjson.Object) (rawjson.Object, error)
}

// Silent is the Sink of a caller that takes nothing but the outcome.
type Silent struct{}

// Admitted implements Sink.
func (Silent) Admitted(Route) {}

// Sending implements Sink.
func (Silent) Sending() error { return nil }

// Progress implements Sink.
func (Silent) Progress(rawjson.Object) {}

// Log implements Sink.
func (Silent) Log(rawjson.Object) {}

// Restarted implements Sink.
func (Silent) Restarted(string) {}

// Ask fails the call, and says how it could have been answered.
func (Silent) Ask(_ context.Context, requests rawjson.Object) (rawjson.Object, error) {
	failure := fault.New(fault.InputRequired, "the call asks a question, and has no way to get the answer: "+
		"send Prefer: respond-async or X-Connection-Id (with a new Idempotency-Key, if any), and answer at /calls/{id}/input")
	failure.Requests = requests.Bytes()
	return nil, failure
}

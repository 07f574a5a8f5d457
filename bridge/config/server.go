package config

import "time"

// Scope says who shares a server's process.
type Scope string

// The process scopes.
const (
	ScopeShared  Scope = "shared"
	ScopeUser    Scope = "user"
	ScopeSession Scope = "session"
)

// Server is one tool server, with variables expanded and defaults filled in.
// It is plain data: a reload restarts a server when reflect.DeepEqual finds a difference.
type Server struct {
	Name string

	Command string
	Args    []string
	// Env holds the server's own variables, those of its env file included.
	Env map[string]string
	// Inherited is what the process gets from the bridge's environment, as NAME=value.
	Inherited []string
	Cwd       string

	URL     string
	Headers map[string]string
	// Type is "stdio", "http" or "sse".
	Type string

	Disabled bool
	// Error says why this one server cannot start. It holds no secret.
	Error string
	// Secrets are the values that must stay out of logs and messages.
	Secrets []string

	// Allow is nil when every tool is allowed.
	Allow  []string
	Deny   []string
	Prefix string

	Scope        Scope
	Replicas     int
	IdleTimeout  time.Duration
	MaxProcesses int
	// Protocol pins an MCP revision. When empty, the server is probed.
	Protocol string
	// Roots are file: URIs that the bridge gives in answer to roots/list.
	Roots []string
	// ClientRoots passes each client's own roots on ("roots: client").
	ClientRoots bool

	CallTimeout  time.Duration
	StartTimeout time.Duration
}

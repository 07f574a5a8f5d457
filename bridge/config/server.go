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

// The servers that the bridge makes of its built-in tools and of the registry's. Their names are toolsets too.
const (
	BuiltinServer  = "bridge"
	RegistryServer = "registry"
)

// Server is one tool server, with variables expanded and defaults filled in.
// It is plain data: a reload restarts a server when reflect.DeepEqual finds a difference.
type Server struct {
	Name string

	Command string   `key:"command"`
	Args    []string `key:"args" is:"folder"`
	// Env holds the variables that the settings give the server, those of its env file included.
	Env map[string]string
	// Placeholders name the variables in the server's texts that depend on the caller. With fills them in.
	Placeholders []string
	// UserSecrets are those of the placeholders that each user gives. WithUserSecrets fills them in.
	UserSecrets []UserSecret
	// UsersDir is set if the server has folders of its own. UserDir and ServerDir are those, once With has filled them in.
	UsersDir, UserDir, ServerDir string
	// Inherited is what the process gets from the bridge's environment, as NAME=value.
	Inherited []string
	Cwd       string `key:"cwd" is:"path,folder"`

	URL     string            `key:"url,httpUrl,serverUrl"`
	Proxy   string            `key:"proxy" is:"secret"`
	Headers map[string]string `key:"headers,http_headers" is:"caller"`
	// OAuth is nil unless the settings say how to sign in to a remote server.
	OAuth *ServerOAuth `key:"oauth"`
	// Type is "stdio", "http" or "sse".
	Type string `key:"type,transportType"`

	// Wasm is the path of a WASI module, which is run in place of a command.
	Wasm string `key:"wasm" is:"path"`
	// Sandbox is nil unless the settings list what the server is granted.
	Sandbox *Sandbox `key:"sandbox"`
	// Confined is set for a command with no Sandbox that is held to its own folders, and to the paths that are Named.
	Confined bool
	Named    []NamedPath
	// Withheld are the bridge's files inside those paths. A reload that changes them restarts the server, with new grants.
	Withheld []string
	// HasCwd is set if the entry of a Confined server gives its working folder.
	HasCwd bool
	// Install lets the package of an npx or uvx line be installed once, and run without the launcher.
	Install bool `key:"install" default:"true"`
	// MaxMemory is 0 for no limit.
	MaxMemory Size `key:"maxMemory" is:"zero"`

	// Org is the only organisation that may use the server, if it is set.
	Org string `key:"org" is:"filled"`
	// Builtin marks the server of the built-in tools, which toolsets, roles and pins do not hide.
	Builtin bool

	Disabled bool `key:"disabled"`
	// Error says why this one server cannot start. It holds no secret.
	Error string
	// Secrets are the values that must stay out of logs and messages.
	Secrets []string
	// ExpandedSecrets gives, for a text such as an argument, the secrets that variables put into it.
	ExpandedSecrets map[string][]string

	// Allow is nil when every tool is allowed.
	Allow  []string `key:"allow,includeTools,enabled_tools"`
	Deny   []string `key:"deny,excludeTools,disabledTools,disabled_tools"`
	Prefix string   `key:"prefix"`
	// SafePrefix is what callers see in place of a default Prefix that has characters which model providers refuse.
	SafePrefix string
	// Overrides are by the server's own names for its tools.
	Overrides map[string]*Override

	Scope       Scope         `key:"scope" oneof:"shared,user,session"`
	Replicas    int           `key:"replicas" default:"1"`
	IdleTimeout time.Duration `key:"idleTimeout" default:"10m"`
	// MaxProcesses is 0 when unset.
	MaxProcesses int   `key:"maxProcesses"`
	Start        Start `key:"start"`
	// Spare keeps an unused process ready for the next user or session, where that can be done.
	Spare bool `key:"spare" default:"true"`
	// ManyUsers is set where callers have identities of their own.
	ManyUsers bool
	// Concurrency bounds the tool calls that run at once in processes that were launched alike. It is 0 when unset.
	Concurrency int `key:"concurrency"`
	// Asks are all the tools that ask questions, by the server's own names. It is nil when unset.
	Asks []string `key:"asks"`
	// Protocol pins an MCP revision. When empty, the server is probed.
	Protocol string `key:"protocol" oneof:"2026-07-28,2025-11-25,2025-06-18,2025-03-26,2024-11-05"`
	// Roots are file: URIs that the bridge gives in answer to roots/list.
	Roots []string
	// ClientRoots passes each client's own roots on ("roots: client").
	ClientRoots bool

	CallTimeout  time.Duration `key:"callTimeout,tool_timeout_sec"`
	StartTimeout time.Duration `key:"startTimeout,startup_timeout_sec" default:"2m"`
	// MaxRequest is 0 when unset. See RequestLimit.
	MaxRequest Size `key:"maxRequest" is:"zero"`
}

// Startable reports whether the settings let the server run at all.
func (s *Server) Startable() bool { return !s.Disabled && s.Error == "" }

// SharedByUsers reports whether one process serves callers who must be kept apart.
func (s *Server) SharedByUsers() bool { return s.ManyUsers && s.Scope == ScopeShared }

// NamesCalls reports whether every question tells which call it belongs to, as it does over Streamable HTTP, or from a call's own instance.
func (s *Server) NamesCalls() bool { return s.Type == "http" || s.Sandbox != nil && s.Sandbox.Fuel > 0 }

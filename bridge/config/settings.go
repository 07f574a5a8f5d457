// Package config holds the settings as plain values. Package load makes them.
package config

import "time"

// Settings is everything that the operator chose, with defaults filled in.
// The tags are explained at the type field of package load.
type Settings struct {
	Host string `key:"host" default:"127.0.0.1" is:"filled"`
	Port int    `key:"port" default:"7557" is:"zero"`
	Auth Auth   `key:"auth"`
	// CORSOrigins is nil when unset (loopback origins) and empty for same origin only.
	// Entries are "*" or a lower-case scheme://host[:port] with no default port.
	CORSOrigins []string `key:"corsOrigins" is:"live"`
	// PublicURL has no trailing slash and may carry a path prefix.
	PublicURL string `key:"publicUrl"`
	// AllowedHosts are lower-case names with no port, accepted besides loopback and PublicURL's.
	AllowedHosts []string `key:"allowedHosts" is:"live"`
	Watch        bool     `key:"watch"`
	TLS          TLS      `key:"tls"`
	// Scope is empty unless the operator has chosen one. Each Server has its own filled in.
	Scope Scope `key:"scope" oneof:"shared,user,session" is:"live"`
	Start Start `key:"start" default:"eager" is:"live"`

	CallTimeout  time.Duration `key:"callTimeout" default:"5m" is:"live"`
	MaxCallTime  time.Duration `key:"maxCallTime" default:"1h" is:"live"`
	InputTimeout time.Duration `key:"inputTimeout" default:"5m" is:"live"`
	// DrainTimeout is how long calls in flight may take once a shutdown begins.
	DrainTimeout time.Duration `key:"drainTimeout" default:"30s" is:"zero"`
	// SessionTimeout ends a handshake session that nothing has used for this long.
	SessionTimeout time.Duration `key:"sessionTimeout" default:"30m"`
	// MaxRetention caps how long finished calls, idempotency keys and unread streams are kept.
	MaxRetention time.Duration `key:"maxRetention" default:"24h"`

	MaxBody     Size `key:"maxBody" default:"16MiB"`
	MaxResult   Size `key:"maxResult" default:"64MiB"`
	MaxInflight int  `key:"maxInflight" default:"4096"`
	MaxStreams  int  `key:"maxStreams" default:"16384"`
	MaxSessions int  `key:"maxSessions" default:"10000"`
	// ProcessMemory is the budget of all servers' processes together. It is 0 when unset.
	ProcessMemory Size `key:"processMemory"`

	Toolsets   map[string][]string `key:"toolsets" is:"live"`
	Roles      map[string]Access   `key:"roles" is:"live"`
	Profiles   map[string]Access   `key:"profiles" is:"live"`
	Profile    string              `key:"profile" is:"live"`
	Policy     []Rule              `key:"policy" is:"live"`
	Pins       string              `key:"pins" is:"path,live"`
	Inspect    Inspect             `key:"inspect"`
	RateLimits RateLimits          `key:"rateLimits"`

	ToolSearch ToolSearch `key:"toolSearch"`
	Tenancy    Tenancy    `key:"tenancy"`
	Registry   Registry   `key:"registry"`
	Redis      Redis      `key:"redis"`

	StateDir string `key:"stateDir" is:"path"`
	// Startup is the files and the command of a bridge that has no settings file of its own. Its idempotency keys stand for it.
	Startup string
	// CommonFolder is where releases up to 0.2.0 kept such a bridge's calls, unless that is still its StateDir.
	CommonFolder CommonFolder
	// StateDirIsUnclear is set when the flags do not say which bridge is meant.
	StateDirIsUnclear bool
	// UsersDir holds the folders that ${userDir} names.
	UsersDir   string     `key:"usersDir" is:"path"`
	FileLimits FileLimits `key:"files"`
	// AccountsKey encrypts the tokens of connected accounts. When it is empty, the bridge makes a key and stores it.
	AccountsKey string `key:"accountsKey" is:"secret"`
	// KeepCalls says where a bridge that runs alone keeps background calls and idempotency keys.
	KeepCalls string  `key:"keepCalls" default:"disk" oneof:"disk,memory"`
	Audit     Audit   `key:"audit"`
	Admin     Admin   `key:"admin"`
	Tracing   Tracing `key:"tracing"`
	Log       Log     `key:"log"`

	// Servers are in the order of the files, and of the entries within each.
	Servers []Server
	// Files are the absolute paths that were read, env files included.
	Files []string
	// WithoutServers names the other programs' files that gave no server.
	WithoutServers []string
	// Notes say what was skipped or left unread, one log line each.
	Notes []string

	// EmptyFiles held nothing, as a file does while an editor saves it.
	EmptyFiles []string
	// StateName is set where the state folder has a holder.
	StateName      string
	StateDirIsFree bool
}

// FileLimits bound what a user uploads: one file, and their whole folder.
type FileLimits struct {
	MaxSize Size `key:"maxSize" default:"256MiB"`
	Quota   Size `key:"quota" default:"1GiB"`
}

// TLS names a certificate and its key. Both are set, or neither.
type TLS struct {
	Cert string `key:"cert" is:"path"`
	Key  string `key:"key" is:"path"`
}

// Log sets the level (debug, info, warn, error) and format (text, json) of the bridge's log.
type Log struct {
	Level  string `key:"level" default:"info" oneof:"debug,info,warn,error" is:"live"`
	Format string `key:"format" default:"text" oneof:"text,json"`
}

// Audit is the ledger. It is off when Path is empty.
type Audit struct {
	Path string `key:"path" is:"path"`
	// MaxSize is the size at which the file is rotated.
	MaxSize Size `key:"maxSize" default:"256MiB"`
}

// Admin is the read-only listener for operators. It is off when Listen is empty.
type Admin struct {
	Listen string `key:"listen"`
}

// Tracing sends OpenTelemetry traces. It is off when Endpoint is empty and no OTEL_EXPORTER_OTLP_* variable names one.
type Tracing struct {
	Endpoint string `key:"endpoint"`
}

// ToolSearch makes /mcp list a way to search and call tools, in place of the tools.
type ToolSearch struct {
	Enabled bool `key:"enabled" is:"live"`
	// AlwaysVisible are globs on the tools that are listed all the same.
	AlwaysVisible []string `key:"alwaysVisible" is:"live"`
}

// Redis joins a cluster. It is off when URL is empty.
type Redis struct {
	URL string `key:"url" is:"secret"`
	// Prefix starts every key, so that clusters can share a Redis.
	Prefix string `key:"prefix" default:"mcpbridge:"`
	// Advertise is the URL at which other nodes reach this one, where it cannot be worked out.
	Advertise string `key:"advertise"`
}

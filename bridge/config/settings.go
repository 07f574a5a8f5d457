// Package config turns flags, the environment and files into validated values.
package config

import "time"

// Settings is everything that the operator chose, with defaults filled in.
type Settings struct {
	Host string
	Port int
	Auth Auth
	// CORSOrigins is nil when unset (loopback origins) and empty for same origin only.
	// Entries are "*" or a lower-case scheme://host[:port] with no default port.
	CORSOrigins []string
	// PublicURL has no trailing slash and may carry a path prefix.
	PublicURL string
	// AllowedHosts are lower-case names with no port, accepted besides loopback and PublicURL's.
	AllowedHosts []string
	Watch        bool
	TLS          TLS
	Scope        Scope

	CallTimeout  time.Duration
	MaxCallTime  time.Duration
	InputTimeout time.Duration
	// DrainTimeout is how long calls in flight may take once a shutdown begins.
	DrainTimeout time.Duration
	// SessionTimeout ends a handshake session that nothing has used for this long.
	SessionTimeout time.Duration

	MaxBody     Size
	MaxResult   Size
	MaxInflight int
	MaxStreams  int
	MaxSessions int

	Log Log

	// Servers are in the order of the files, and of the entries within each.
	Servers []Server
	// Files are the absolute paths that were read, env files included.
	Files []string
	// Notes say what was skipped or left unread, one log line each.
	Notes []string
}

// Auth says which credentials let a caller in.
type Auth struct {
	Token      string
	AdminToken string
	None       bool
}

// Enabled reports whether callers need a credential.
func (a Auth) Enabled() bool { return a.Token != "" || a.AdminToken != "" }

// TLS names a certificate and its key. Both are set, or neither.
type TLS struct {
	Cert string
	Key  string
}

// Log sets the level (debug, info, warn, error) and format (text, json) of the bridge's log.
type Log struct {
	Level  string
	Format string
}

// Size is a number of bytes.
type Size int64

package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Access is a pair of lists of globs on tools' full names. Deny wins.
type Access struct {
	// Allow is nil when it is not given.
	Allow []string `key:"allow"`
	Deny  []string `key:"deny"`
}

// Rule is one rule of the policy. The first whose condition holds decides.
type Rule struct {
	Name string `key:"name"`
	// When is a CEL expression.
	When   string `key:"when" is:"literal"`
	Effect string `key:"effect" default:"deny" oneof:"deny,allow,ask"`
	// Message is what a caller is told who is denied or asked.
	Message string `key:"message"`
}

// RateLimits bound calls. A zero Rate is no limit.
type RateLimits struct {
	Global    Rate `key:"global" is:"live"`
	Principal Rate `key:"principal" is:"live"`
	// Tools gives each tool that a glob matches a limit of its own, shared by all callers.
	Tools map[string]Rate `key:"tools" is:"live"`
}

// Rate is so many calls in a period, which may all come at once.
type Rate struct {
	Calls  int
	Period time.Duration
}

const maxRateCalls = 1_000_000_000

// UnmarshalText reads the forms 50/s, 10/m, 100/h, 1000/d and 5/10s.
func (r *Rate) UnmarshalText(text []byte) error {
	count, period, _ := strings.Cut(strings.ReplaceAll(string(text), " ", ""), "/")
	if whole, named := map[string]string{"s": "1s", "m": "1m", "min": "1m", "h": "1h", "d": "24h"}[period]; named {
		period = whole
	}
	r.Calls, _ = strconv.Atoi(count)
	r.Period, _ = time.ParseDuration(period)
	if r.Calls <= 0 || r.Calls > maxRateCalls || r.Period < time.Millisecond {
		return errors.New("needs a number of calls and a period, such as 50/s, 10/m, 100/h or 1000/d")
	}
	return nil
}

func (r Rate) String() string { return fmt.Sprintf("%d in %s", r.Calls, r.Period) }

// Inspect sets the scan's mode: off, flag or block.
type Inspect struct {
	Mode string `key:"mode" default:"off" oneof:"off,flag,block" is:"live"`
}

// Touches reports whether a glob on full names could match any tool of the server.
func (s *Server) Touches(pattern string) bool {
	pattern = s.InRulesTerms(pattern)
	wildcard := strings.IndexAny(pattern, "*?")
	return strings.HasPrefix(pattern, s.Prefix) || wildcard >= 0 && strings.HasPrefix(s.Prefix, pattern[:wildcard])
}

// HasToolset reports whether a key may name this toolset. Each server's name is one too.
func (s *Settings) HasToolset(name string) bool {
	_, defined := s.Toolsets[name]
	return defined || name == RegistryServer && s.Registry.URL != "" || s.HasServer(name)
}

// HasServer reports whether a server of that name is configured, even one that is off.
func (s *Settings) HasServer(name string) bool {
	return slices.ContainsFunc(s.Servers, func(server Server) bool { return server.Name == name })
}

package config

import (
	"cmp"
	"regexp"
	"strings"
)

var unsafeInName = regexp.MustCompile(`[^\w-]`)

// SafeName puts _ in place of each character that a model provider would refuse in a tool's name.
func SafeName(name string) string { return unsafeInName.ReplaceAllLiteralString(name, "_") }

// ExposedPrefix is the prefix as callers see it.
func (s *Server) ExposedPrefix() string { return cmp.Or(s.SafePrefix, s.Prefix) }

// InRulesTerms lets a glob that starts with the safe prefix mean the server's tools too.
func (s *Server) InRulesTerms(pattern string) string {
	if rest, found := strings.CutPrefix(pattern, s.SafePrefix); found && s.SafePrefix != "" {
		return s.Prefix + rest
	}
	return pattern
}

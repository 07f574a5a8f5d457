package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxGlobLength = 256

// Match reports whether the whole of name fits pattern, in which * is any text and ? is one character.
// For a given pattern, the time is linear in the length of name.
func Match(pattern, name string) bool {
	p, n := 0, 0
	afterStar, retry := -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar, retry = p, n
		case p < len(pattern) && pattern[p] == '?':
			_, width := utf8.DecodeRuneInString(name[n:])
			p, n = p+1, n+width
		case p < len(pattern) && pattern[p] == name[n]:
			p, n = p+1, n+1
		case afterStar >= 0:
			_, width := utf8.DecodeRuneInString(name[retry:])
			retry += width
			p, n = afterStar, retry
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// Exposes reports whether a tool, by its upstream name, may be listed and called.
func (s *Server) Exposes(tool string) bool {
	fits := func(pattern string) bool { return Match(pattern, tool) }
	return !slices.ContainsFunc(s.Deny, fits) && (s.Allow == nil || slices.ContainsFunc(s.Allow, fits))
}

// CheckGlobs refuses the syntax of richer patterns: taken literally, it would deny nothing.
func CheckGlobs(patterns []string) error {
	for _, pattern := range patterns {
		switch {
		case pattern == "" || len(pattern) > maxGlobLength:
			return fmt.Errorf("a pattern must have 1 to %d bytes", maxGlobLength)
		case strings.ContainsAny(pattern, `[]{}\|^$,`) || pattern[0] == '!' || pattern != strings.TrimSpace(pattern):
			return fmt.Errorf("%q is not a pattern: only * and ? are special, and each name is a list entry of its own", pattern)
		}
	}
	return nil
}

package load

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

// separateSafePrefixes adds a digest to each safe prefix that another server would share.
func separateSafePrefixes(servers []config.Server) {
	var prefixes []string
	for i := range servers {
		prefixes = append(prefixes, servers[i].ExposedPrefix())
	}
	for i := range servers {
		s := &servers[i]
		if s.SafePrefix != "" && slices.Contains(slices.Concat(prefixes[:i], prefixes[i+1:]), s.SafePrefix) {
			digest := sha256.Sum256([]byte(s.Name))
			s.SafePrefix = fmt.Sprintf("%s_%x__", config.SafeName(s.Name), digest[:2])
		}
	}
}

// checkPrefixIn refuses a policy rule that names the server's tools as callers see them, since it would never hold.
func checkPrefixIn(s *config.Server, rule config.Rule) error {
	if s.SafePrefix != "" && (strings.Contains(rule.When, `"`+s.SafePrefix) || strings.Contains(rule.When, "'"+s.SafePrefix)) {
		return fmt.Errorf("policy rule %q names %s, but rules know those tools by their server's own name: write %s",
			rule.Name, s.SafePrefix, s.Prefix)
	}
	return nil
}

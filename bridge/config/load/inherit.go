package load

import (
	"os"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

// minEmbedded is the length from which a credential found inside a longer value is no accident.
const minEmbedded = 12

// inherited gives the sorted variables that a child gets from the bridge.
func (l *loader) inherited(all bool) []string {
	pairs := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		// No launcher needs the right to publish packages.
		needed := config.LauncherVariable.MatchString(name) && !strings.HasPrefix(name, "UV_PUBLISH_")
		return name == "" || l.private(name, value) || !all && !needed
	})
	slices.Sort(pairs)
	return pairs
}

// private reports whether a variable is the bridge's alone.
func (l *loader) private(name, value string) bool {
	return strings.HasPrefix(strings.ToUpper(name), envPrefix) || slices.ContainsFunc(l.credentials, func(secret string) bool {
		secret = strings.TrimSpace(secret)
		return secret != "" && (slices.Contains(strings.Fields(value), secret) || strings.TrimSpace(value) == secret ||
			len(secret) >= minEmbedded && strings.Contains(value, secret))
	})
}

package config

import (
	"maps"
	"slices"
	"strings"
)

// SecretPrefix starts the placeholder of a user's secret.
const SecretPrefix = "secret:"

// UserSecret is a value, such as an API key, that each user gives a server for themselves.
type UserSecret struct {
	Name        string
	Title       string `key:"title" is:"literal"`
	Description string `key:"description" is:"literal"`
	Optional    bool   `key:"optional"`
	// Sensitive is false for a value such as a user's name, which is not masked.
	Sensitive bool `key:"sensitive" default:"true"`
}

// IsUserSecret reports whether a placeholder is that of a user's secret.
func IsUserSecret(placeholder string) bool { return strings.HasPrefix(placeholder, SecretPrefix) }

// WithUserSecrets returns the server with a user's secrets, by their names.
// A variable or a header is left out if it needs one that is not given.
func (s *Server) WithUserSecrets(given map[string]string) *Server {
	launched := *s
	var pairs []string
	for name, value := range given {
		pairs = append(pairs, Placeholder(SecretPrefix+name), value)
	}
	fill := filler{strings.NewReplacer(pairs...)}
	launched.Env, launched.Headers = fill.table(s.Env), fill.table(s.Headers)
	lacksOne := func(_, text string) bool { return strings.Contains(text, "\x00"+SecretPrefix) }
	maps.DeleteFunc(launched.Env, lacksOne)
	maps.DeleteFunc(launched.Headers, lacksOne)
	launched.Secrets = slices.Concat(s.Secrets, s.SensitiveOf(given))
	return &launched
}

// SensitiveOf returns those of a user's secrets that must be masked.
func (s *Server) SensitiveOf(given map[string]string) (values []string) {
	for _, secret := range s.UserSecrets {
		if value := given[secret.Name]; value != "" && secret.Sensitive {
			values = append(values, value)
		}
	}
	return values
}

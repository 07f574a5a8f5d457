package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config/document"
)

const (
	secretPrefix   = "secret:"
	maxUserSecrets = 20
)

var userSecretName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

// UserSecret is a value, such as an API key, that each user gives a server for themselves.
type UserSecret struct {
	Name        string
	Title       string `key:"title" is:"literal"`
	Description string `key:"description" is:"literal"`
	Optional    bool   `key:"optional"`
	// Sensitive is false for a value such as a user's name, which is not masked.
	Sensitive bool `key:"sensitive" default:"true"`
}

func isUserSecret(placeholder string) bool { return strings.HasPrefix(placeholder, secretPrefix) }

// readUserSecrets lists the secrets that the server's texts use, in the order of their descriptions.
func (e *entry) readUserSecrets(described []*document.Node) error {
	var unlisted []string
	for _, placeholder := range e.Placeholders {
		if name, isSecret := strings.CutPrefix(placeholder, secretPrefix); isSecret {
			unlisted = append(unlisted, name)
		}
	}
	for _, description := range described {
		name := description.Key
		if !slices.Contains(unlisted, name) {
			return fmt.Errorf("secrets.%s is not used: write ${secret:%[1]s} in env or headers", name)
		}
		unlisted = slices.DeleteFunc(unlisted, func(other string) bool { return other == name })
		secret := e.Described[name]
		secret.Name = name
		e.UserSecrets = append(e.UserSecrets, secret)
	}
	for _, name := range slices.Sorted(slices.Values(unlisted)) {
		e.UserSecrets = append(e.UserSecrets, UserSecret{Name: name, Sensitive: true})
	}
	if len(e.UserSecrets) > maxUserSecrets {
		return fmt.Errorf("it has more than %d secrets", maxUserSecrets)
	}
	return nil
}

func userSecretPlaceholder(name string) (string, error) {
	if !userSecretName.MatchString(name) {
		return "", errors.New("a secret's name has up to 64 letters, digits, '_', '-' or '.'")
	}
	return secretPrefix + name, nil
}

// WithUserSecrets returns the server with a user's secrets, by their names.
// A variable or a header is left out if it needs one that is not given.
func (s *Server) WithUserSecrets(given map[string]string) *Server {
	launched := *s
	var pairs []string
	for name, value := range given {
		pairs = append(pairs, Placeholder(secretPrefix+name), value)
	}
	fill := filler{strings.NewReplacer(pairs...)}
	launched.Env, launched.Headers = fill.table(s.Env), fill.table(s.Headers)
	lacksOne := func(_, text string) bool { return strings.Contains(text, "\x00"+secretPrefix) }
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

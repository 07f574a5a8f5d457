package load

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"
)

var userSecretName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

const maxUserSecrets = 20

// readUserSecrets lists the secrets that the server's texts use, in the order of their descriptions.
func (e *entry) readUserSecrets(described []*document.Node) error {
	var unlisted []string
	for _, placeholder := range e.Placeholders {
		if name, isSecret := strings.CutPrefix(placeholder, config.SecretPrefix); isSecret {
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
		e.UserSecrets = append(e.UserSecrets, config.UserSecret{Name: name, Sensitive: true})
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
	return config.SecretPrefix + name, nil
}

package accounts

import (
	"context"
	"crypto/rand"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

const maxSecretSize = 16 << 10

// secretsOwner says whose secrets a user's calls go with.
func secretsOwner(server *config.Server, user string) string {
	if !server.ManyUsers {
		return config.LocalUser
	}
	return user
}

func lacksSecrets(server *config.Server, held account) bool {
	return slices.ContainsFunc(server.UserSecrets, func(secret config.UserSecret) bool {
		return !secret.Optional && held.Secrets[secret.Name] == ""
	})
}

// secretsRequired is told from a want of OAuth by its Secrets.
func secretsRequired(server *config.Server) error {
	failure := fault.New(fault.SignInRequired,
		"server %q needs your own key: PUT /accounts/%s takes it, and so does `bridge login` for the command line",
		server.Name, url.PathEscape(server.Name))
	failure.Server, failure.WantsSecrets = server.Name, true
	return failure
}

// SetSecrets changes those of the caller's secrets that are given. An empty value removes one.
func (a *Accounts) SetSecrets(ctx context.Context, caller *bridge.Caller, name string, given map[string]string) (State, error) {
	server, err := a.serverNamed(caller, name)
	if err != nil {
		return State{}, err
	}
	settings := server.Config
	given, err = checkSecrets(settings, given)
	if err != nil {
		return State{}, err
	}
	v, err := a.vault()
	if err != nil {
		return State{}, err
	}
	owner := secretsOwner(settings, caller.Principal.DataOwner())
	var wasReplaced bool
	err = v.change(ctx, owner, secretsOf(settings), func(stored *account) {
		wasReplaced = len(stored.Secrets) > 0
		secrets := map[string]string{}
		maps.Copy(secrets, stored.Secrets)
		maps.Copy(secrets, given)
		maps.DeleteFunc(secrets, func(_, value string) bool { return value == "" })
		*stored = account{SignIn: rand.Text(), Server: settings.Name, Secrets: secrets, Renewed: time.Now()}
	})
	if err != nil {
		return State{}, err
	}
	err = a.undoIfRevoked(ctx, v, caller, owner, secretsOf(settings))
	dismiss(server, owner)
	if err != nil {
		return State{}, err
	}
	if wasReplaced {
		_ = v.database.Scrub(ctx) // the old value was encrypted, and the next scrub takes it
	}
	state, _, err := a.stateOf(ctx, caller, settings)
	return state, err
}

// checkSecrets trims the values, since a pasted key often brings a space or a line break. Its errors hold no value.
func checkSecrets(server *config.Server, given map[string]string) (trimmed map[string]string, _ error) {
	var names []string
	for _, secret := range server.UserSecrets {
		names = append(names, secret.Name)
	}
	if names == nil {
		return nil, fault.New(fault.BadRequest, "server %q takes a sign-in, and no secrets: POST gives the link", server.Name)
	}
	trimmed = map[string]string{}
	for name, value := range given {
		value = strings.TrimSpace(value)
		isUnfit := func(r rune) bool {
			return unicode.IsControl(r) && (server.URL != "" || r != '\n' && r != '\r' && r != '\t')
		}
		switch {
		case !slices.Contains(names, name):
			return nil, fault.New(fault.BadRequest, "one of the names is not that of a secret: server %q has %q", server.Name, names)
		case len(value) > maxSecretSize:
			return nil, fault.New(fault.BadRequest, "the secret %s is over the limit of %s", name, config.Size(maxSecretSize))
		case strings.ContainsFunc(value, isUnfit):
			return nil, fault.New(fault.BadRequest, "the secret %s holds a control character: copy it again", name)
		}
		trimmed[name] = value
	}
	return trimmed, nil
}

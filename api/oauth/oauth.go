// Package oauth tells clients where to get a token (RFC 9728), and is the built-in authorization server.
package oauth

import (
	"cmp"
	"log/slog"

	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
)

// Options are what New needs.
type Options struct {
	Settings *config.Settings
	// ListenerURL is the bridge's address when the settings have no publicUrl.
	ListenerURL string
	// Keys is nil without auth.keys.
	Keys *keys.Ring
	// Secret and Tables are unset when only auth.jwt is on.
	Secret []byte
	Tables storage.Tables
	Log    *slog.Logger
	// Roles gives the roles in force.
	Roles func() map[string]config.Access
}

// New checks the settings, and contacts no provider. There is no AuthorizationServer when only auth.jwt is on.
func New(options Options) (*Resource, *AuthorizationServer, error) {
	at, err := parseAddress(cmp.Or(options.Settings.PublicURL, options.ListenerURL))
	if err != nil {
		return nil, nil, err
	}
	resource := &Resource{address: at, jwt: options.Settings.Auth.JWT, roles: options.Roles}
	if !options.Settings.Auth.OAuth.Enabled {
		return resource, nil, nil
	}
	resource.consents = newConsents(options, at)
	server, err := newAuthorizationServer(options, at, resource.consents)
	if err != nil {
		resource.Close()
	}
	return resource, server, err
}

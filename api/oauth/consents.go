package oauth

import (
	"context"
	"encoding/json"
	"slices"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
)

// consents is what the authorization server issues and the resource verifies: the grants, and the tokens that name them.
type consents struct {
	tokens *seal.Sealer
	grants storage.Table
	keys   *keys.Ring
	// login is nil when users give a key.
	login *provider
}

func newConsents(options Options, at address) *consents {
	c := &consents{
		// Two bridges may share a state folder, and neither may take the other's tokens.
		tokens: seal.New(slices.Concat(options.Secret, []byte(at.base))),
		grants: options.Tables("oauth-grants", maxGrants), keys: options.Keys,
	}
	if login := options.Settings.Auth.OAuth.Login; login.Issuer != "" {
		c.login = newProvider(login, at.base+callbackPath)
	}
	return c
}

// principalOf judges a grant by today's keys and settings. One that has ended is always a 401, on which clients ask for consent again.
func (c *consents) principalOf(ctx context.Context, id string) (*auth.Principal, error) {
	record, err := c.grants.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	var stored grant
	var principal *auth.Principal
	switch {
	case json.Unmarshal(record, &stored) != nil:
	case stored.User != nil && c.login != nil:
		principal = c.login.principalOf(stored.User, loginPrefix+id)
	case stored.Key != "" && c.keys != nil:
		principal, err = c.keys.Resume(ctx, stored.Key)
		if err != nil && !isRefusedCredential(err) {
			return nil, err
		}
	}
	if principal == nil {
		return nil, fault.New(fault.Unauthorized, "the consent, key or sign-in behind this token has ended: connect again")
	}
	return principal, nil
}

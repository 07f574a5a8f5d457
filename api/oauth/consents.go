package oauth

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/access/watch"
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

	// endings has one value, which changes whenever a grant is ended, so that every bridge then looks at those in use.
	endings  storage.Table
	watcher  *watch.Watcher
	revision []byte
	revoked  watch.Contexts
}

const revisionKey = "revision"

func newConsents(options Options, at address) *consents {
	c := &consents{
		// Two bridges may share a state folder, and neither may take the other's tokens.
		tokens: seal.New(slices.Concat(options.Secret, []byte(at.base))),
		grants: options.Tables("oauth-grants", maxGrants), keys: options.Keys, endings: options.Tables("oauth-endings", 2),
	}
	c.watcher = watch.Start("the list of OAuth consents", options.Log, c.cancelEnded)
	if login := options.Settings.Auth.OAuth.Login; login.Issuer != "" {
		c.login = newProvider(login, at.base+callbackPath)
	}
	return c
}

// end voids a grant's tokens and links, and ends what they have open.
func (c *consents) end(ctx context.Context, id string) error {
	if _, err := c.grants.Take(ctx, id); err != nil {
		return err
	}
	c.revoked.Cancel(id)
	return c.endings.Set(ctx, []string{revisionKey}, []byte(rand.Text()), accessTTL)
}

// cancelEnded is the watcher's.
func (c *consents) cancelEnded(ctx context.Context) error {
	revision, err := c.endings.Get(ctx, revisionKey)
	if err != nil || bytes.Equal(revision, c.revision) {
		return err
	}
	for _, id := range c.revoked.Keys() {
		record, err := c.grants.Get(ctx, id)
		if err != nil {
			return err
		}
		if record == nil {
			c.revoked.Cancel(id)
		}
	}
	c.revision = revision
	return nil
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
		principal = c.login.principalOf(stored.User)
	case stored.Key != "" && c.keys != nil:
		principal, err = c.keys.Resume(ctx, stored.Key)
		if err != nil && !isRefusedCredential(err) {
			return nil, err
		}
	}
	if principal == nil {
		return nil, fault.New(fault.Unauthorized, "the consent, key or sign-in behind this token has ended: connect again")
	}
	consented := *principal
	consented.Grant, consented.Revoked = consentPrefix+id, c.revoked.Of(principal.Revoked, id)
	return &consented, nil
}

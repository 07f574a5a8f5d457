package accounts

import (
	"context"
	"net/http"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/wire/fault"
)

const (
	// standIn lets a server list its tools before any user has given it a key. Most check a key only when it is used.
	standIn = "not-set"
	// renewAfter is how often a launch has its user's secrets kept for longer.
	renewAfter = 30 * 24 * time.Hour
)

// Supply implements launch.Accounts.
func (a *Accounts) Supply(ctx context.Context, server *config.Server, user string) (supplied launch.Account, err error) {
	supplied, err = a.supplySecrets(ctx, server, user)
	switch {
	case err != nil || server.URL == "":
	case takesOnlySecrets(server):
		supplied.Tokens = keysOnly{server: server, launched: supplied}
	default:
		owner := ownerOf(server, user)
		supplied.Tokens = tokens{accounts: a, server: server, owner: owner, wasConnected: a.isConnected(ctx, owner, server)}
	}
	return supplied, err
}

func (a *Accounts) supplySecrets(ctx context.Context, server *config.Server, user string) (supplied launch.Account, _ error) {
	if len(server.UserSecrets) == 0 {
		return supplied, nil
	}
	if user == "" {
		supplied.Secrets = standInsFor(server)
		return supplied, nil
	}
	owner := secretsOwner(server, user)
	v, held, err := a.load(ctx, owner, secretsOf(server))
	if err != nil {
		return supplied, err
	}
	if lacksSecrets(server, held) {
		return supplied, secretsRequired(server)
	}
	if len(held.Secrets) > 0 && time.Since(held.Renewed) > renewAfter {
		_ = v.change(ctx, owner, secretsOf(server), func(stored *account) { stored.Renewed = time.Now() }) // the next launch tries again
	}
	supplied.Secrets = held.Secrets
	supplied.IsCurrent = func(ctx context.Context) (bool, error) {
		now, err := v.get(ctx, owner, secretsOf(server))
		return now.SignIn == held.SignIn, err
	}
	return supplied, nil
}

// keysOnly is the upstream.Account of a process that takesOnlySecrets.
type keysOnly struct {
	server   *config.Server
	launched launch.Account
}

// Token implements upstream.Account. One from a sign-in under earlier settings would replace the user's key in its header.
func (keysOnly) Token(context.Context) (string, error) { return "", nil }

// Refused implements upstream.Account, and has the user asked for a key. A 403 may be about one thing that a good key cannot do.
func (k keysOnly) Refused(ctx context.Context, _ string, refusal *http.Response, _ bool) (string, error) {
	if refusal.StatusCode != http.StatusUnauthorized {
		return "", nil
	}
	failure := fault.From(secretsRequired(k.server))
	if len(k.launched.Secrets) == 0 {
		return "", failure
	}
	// If the user has replaced the key during the call, that is tried again with the new one.
	isCurrent, err := k.launched.IsCurrent(ctx)
	failure.SecretsRefused = isCurrent || err != nil
	return "", failure
}

// standInsFor gives a remote server none, since it would refuse a wrong key where it may list its tools for a guest.
func standInsFor(server *config.Server) map[string]string {
	standIns := map[string]string{}
	for _, secret := range server.UserSecrets {
		if !secret.Optional && server.URL == "" {
			standIns[secret.Name] = standIn
		}
	}
	return standIns
}

// isConnected finds the account at a server that also serves guests, and so never asks for a sign-in. It makes no database.
func (a *Accounts) isConnected(ctx context.Context, owner string, server *config.Server) bool {
	if owner == "" || !a.options.HasDatabase() {
		return false
	}
	_, held, err := a.load(ctx, owner, tokensOf(server))
	return held.Access != "" || err != nil // a user must not pass for a guest while the database fails
}

package accounts

import (
	"context"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
)

const (
	// standIn lets a server list its tools before any user has given it a key. Most check a key only when it is used.
	standIn = "not-set"
	// renewAfter is how often a launch has its user's secrets kept for longer.
	renewAfter = 30 * 24 * time.Hour
)

// Supply implements launch.Accounts.
func (a *Accounts) Supply(ctx context.Context, server *config.Server, user string) (supplied launch.Account, err error) {
	owner := ownerOf(server, user)
	if server.URL != "" {
		supplied.Tokens = tokens{accounts: a, server: server, owner: owner, wasConnected: a.isConnected(ctx, owner, server)}
	}
	if len(server.UserSecrets) == 0 {
		return supplied, nil
	}
	if user == "" {
		supplied.Secrets = standInsFor(server)
		return supplied, nil
	}
	owner = secretsOwner(server, user)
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

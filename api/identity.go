package api

import (
	"context"

	"mcpbridge/api/oauth"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/jwtauth"
	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/usertokens"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
)

// identity is the ways in which callers prove who they are. All but auth are nil when they are off.
type identity struct {
	auth   *auth.Authenticator
	keys   *keys.Ring
	oauth  *oauth.Resource
	issuer *oauth.AuthorizationServer
	tokens *usertokens.Tokens
}

// open sets up each kind of credential that the settings name.
func (i *identity) open(
	ctx context.Context, settings *config.Settings, parts app.Parts, roles func() map[string]config.Access, opened *app.Closers,
) (err error) {
	i.auth = auth.New(settings.Auth)
	log := parts.Log
	var database app.Database
	if settings.Auth.Keys || settings.Auth.UserTokens || settings.Auth.OAuth.Enabled {
		database, err = parts.Database()
		if err != nil {
			return err
		}
	}
	if settings.Auth.Keys {
		i.keys = keys.NewRing(database.Keys(), log)
		opened.Add(i.keys.Close)
		i.auth.Add(i.keys)
	}
	options := oauth.Options{Settings: settings, ListenerURL: parts.URL, Keys: i.keys, Log: log, Roles: roles}
	if settings.Auth.OAuth.Enabled {
		options.Tables = database.Tables
		options.Secret, err = database.Secret(ctx, "oauth")
		if err != nil {
			return err
		}
	}
	if settings.Auth.OAuth.Enabled || settings.Auth.JWT.Issuer != "" {
		i.oauth, i.issuer, err = oauth.New(options)
		if err != nil {
			return err
		}
		opened.Add(i.oauth.Close)
		i.auth.Add(i.oauth)
	}
	if settings.Auth.JWT.Issuer != "" {
		verifier := jwtauth.New(settings.Auth.JWT, log)
		opened.Add(verifier.Close)
		i.auth.Add(i.oauth.NeedingARole(verifier))
	}
	return nil
}

// openUserTokens follows open, once the bridge runs.
func (i *identity) openUserTokens(ctx context.Context, running *app.App) error {
	if !running.Directory.Settings().Auth.UserTokens {
		return nil
	}
	database, err := running.Database()
	if err != nil {
		return err
	}
	secret, err := database.Secret(ctx, "user tokens")
	if err != nil {
		return err
	}
	i.auth.Deletions = running.Users.Deletions
	i.tokens = usertokens.New(i.auth, secret)
	i.auth.Add(i.tokens)
	return nil
}

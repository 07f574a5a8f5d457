package config

import (
	"errors"
	"fmt"
	"net/url"
)

// Auth says which credentials let a caller in.
type Auth struct {
	Token      string `key:"token" is:"secret,filled,live"`
	AdminToken string `key:"adminToken" is:"secret,filled,live"`
	// Keys turns the key store on.
	Keys bool `key:"keys"`
	// UserTokens lets a backend mint tokens for its users.
	UserTokens bool  `key:"userTokens"`
	JWT        JWT   `key:"jwt"`
	OAuth      OAuth `key:"oauth"`
	None       bool  `key:"none"`
}

// Enabled reports whether callers need a credential.
func (a Auth) Enabled() bool {
	return a.Token != "" || a.AdminToken != "" || a.HasIdentities()
}

// HasIdentities reports whether callers have identities of their own, and not only a token that they share.
func (a Auth) HasIdentities() bool {
	return a.Keys || a.UserTokens || a.JWT.Issuer != "" || a.OAuth.Enabled
}

// JWT names an outside authorization server whose tokens are accepted. It is off when Issuer is empty.
type JWT struct {
	Issuer   string `key:"issuer" is:"filled"`
	Audience string `key:"audience" is:"filled"`
	// JWKSURL is found through the issuer's metadata when it is empty.
	JWKSURL string `key:"jwksUrl"`
	// RolesClaim is the one claim that holds the roles, such as realm_access.roles. Without it, scope, scp and roles do.
	RolesClaim string `key:"rolesClaim"`
	// Scopes are what clients are told to ask for. It is nil when unset.
	Scopes []string `key:"scopes"`
}

// OAuth is the built-in authorization server.
type OAuth struct {
	Enabled bool `key:"enabled"`
	// RedirectURIs may be registered, besides http on loopback.
	RedirectURIs []string `key:"redirectUris"`
	Login        Login    `key:"login"`
}

// Login names an OIDC provider at which users sign in, in place of giving a key. It is off when Issuer is empty.
type Login struct {
	Issuer       string `key:"issuer" is:"filled"`
	ClientID     string `key:"clientId"`
	ClientSecret string `key:"clientSecret" is:"secret"`
	// A user must match one of Subjects, Domains (of a verified email address) and Groups.
	Subjects []string `key:"subjects"`
	Domains  []string `key:"domains"`
	Groups   []string `key:"groups"`
	// Roles are given to all who sign in, besides those that their groups and roles claims name.
	Roles []string `key:"roles"`
}

func checkAuth(a Auth) error {
	login := a.OAuth.Login
	switch {
	case (a.JWT.Issuer == "") != (a.JWT.Audience == ""), a.JWT.Issuer == "" && a.JWT.JWKSURL != "":
		return errors.New("auth.jwt needs both issuer and audience")
	case login.Issuer == "" && login.ClientID+login.ClientSecret != "", login.Issuer != "" && login.ClientID == "":
		return errors.New("auth.oauth.login needs both issuer and clientId")
	case login.Issuer != "" && !a.OAuth.Enabled:
		return errors.New("auth.oauth.login needs auth.oauth.enabled: true")
	case login.Issuer != "" && len(login.Subjects)+len(login.Domains)+len(login.Groups) == 0:
		return errors.New("auth.oauth.login would let in everyone who has an account at the provider: " +
			"list the allowed subjects, domains or groups")
	case a.OAuth.Enabled && login.Issuer == "" && !a.Keys:
		return errors.New("auth.oauth asks users for an API key: set auth.keys: true, or name a provider in auth.oauth.login")
	}
	addresses := map[string]string{
		"auth.jwt.issuer": a.JWT.Issuer, "auth.jwt.jwksUrl": a.JWT.JWKSURL, "auth.oauth.login.issuer": login.Issuer,
	}
	for key, address := range addresses {
		fetched := key != "auth.jwt.issuer" || a.JWT.JWKSURL == ""
		if parsed, err := url.Parse(address); address != "" && fetched && (err != nil || !IsProtected(parsed)) {
			return fmt.Errorf("%s must be an https URL, or http on loopback, since signing keys come from it", key)
		}
	}
	return nil
}

package config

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

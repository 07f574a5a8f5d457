package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// ServerOAuth is the bridge's client at a remote server's authorization server.
type ServerOAuth struct {
	ClientID     string   `key:"clientId"`
	ClientSecret string   `key:"clientSecret" is:"secret"`
	Scopes       []string `key:"scopes"`
	Grant        string   `key:"grant" default:"authorization_code" oneof:"authorization_code,client_credentials"`
	// Issuer and Resource are those that the operator vouches for, where the published metadata fails the checks.
	Issuer   string `key:"issuer"`
	Resource string `key:"resource"`
	// Params are added to the authorization request, or with client_credentials to the token request.
	Params map[string]string `key:"params"`
}

// ownParams are those on which a sign-in's safety rests.
var ownParams = []string{
	"client_id", "client_secret", "code_challenge", "code_challenge_method", "grant_type", "redirect_uri", "response_type", "state",
}

// SignsInItself reports whether the bridge has one account at the server, which all callers share.
func (s *Server) SignsInItself() bool { return s.OAuth != nil && s.OAuth.Grant == "client_credentials" }

// checkOAuth takes nil too.
func checkOAuth(o *ServerOAuth) error {
	if o == nil {
		return nil
	}
	if o.Issuer != "" && !isWebURL(o.Issuer) {
		return errors.New("oauth.issuer is not a valid http:// or https:// URL")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Params)) {
		if slices.Contains(ownParams, name) {
			return fmt.Errorf("oauth.params cannot have %s, which the bridge sets itself", name)
		}
	}
	return nil
}

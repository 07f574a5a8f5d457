package config

import (
	"errors"
	"fmt"
	"slices"
)

// CheckExposure refuses to serve where strangers could call tools with no credential, unless the operator said so.
func (s *Settings) CheckExposure() error {
	loopback := IsLoopback(s.Host)
	switch {
	case s.Auth.Enabled() && s.Auth.None:
		return errors.New("--no-auth (auth.none) contradicts --auth-token, --admin-token, auth.keys, auth.jwt and auth.oauth: " +
			"remove one of them")
	case (s.Auth.OAuth.Enabled || s.Auth.JWT.Issuer != "") && !loopback && s.PublicURL == "":
		return fmt.Errorf("OAuth must tell clients the bridge's address, and --host %s does not give it: set --public-url", s.Host)
	case s.Auth.Enabled() || s.Auth.None:
		return nil
	case !loopback:
		return fmt.Errorf("--host %s would let anyone on the network call your tools: "+
			"set --auth-token (or BRIDGE_AUTH_TOKEN), or pass --no-auth to allow it", s.Host)
	case slices.Contains(s.CORSOrigins, "*"):
		return errors.New("--cors-origins '*' would let any web page call your tools: " +
			"list the origins, set --auth-token, or pass --no-auth to allow it")
	}
	return nil
}

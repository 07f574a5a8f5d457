package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// CheckExposure refuses to serve where strangers could call tools with no credential, unless the operator said so.
func (s *Settings) CheckExposure() error {
	loopback := IsLoopback(s.Host)
	switch {
	case s.Auth.Enabled() && s.Auth.None:
		return errors.New("--no-auth (auth.none) contradicts --auth-token, --admin-token, auth.keys, auth.jwt and auth.oauth: remove one of them")
	case (s.Auth.OAuth.Enabled || s.Auth.JWT.Issuer != "") && !loopback && s.PublicURL == "":
		return fmt.Errorf("OAuth must tell clients the bridge's address, and --host %s does not give it: set --public-url", s.Host)
	case s.Auth.Enabled() || s.Auth.None:
		return nil
	case !loopback:
		return fmt.Errorf("--host %s would let anyone on the network call your tools: set --auth-token (or BRIDGE_AUTH_TOKEN), or pass --no-auth to allow it", s.Host)
	case slices.Contains(s.CORSOrigins, "*"):
		return errors.New("--cors-origins '*' would let any web page call your tools: list the origins, set --auth-token, or pass --no-auth to allow it")
	}
	return nil
}

// CheckReload says whether s may replace the running settings, and names the changed keys that only a restart applies.
func (s *Settings) CheckReload(running *Settings) (needRestart []string, err error) {
	if running.Auth.Enabled() && !s.Auth.Enabled() {
		return nil, errors.New("the new settings would turn auth off, which a reload never does: put the token back, or restart the bridge")
	}
	if running.Tenancy.Enabled != s.Tenancy.Enabled {
		return nil, errors.New("only a restart turns tenancy on or off")
	}
	for _, path := range s.emptyFiles {
		if !slices.Contains(running.emptyFiles, path) {
			return nil, fmt.Errorf("%s is empty, as if half saved: to stop all its servers, leave an empty server list in it", path)
		}
	}
	// The listener stays where it is, and only a restart grants --no-auth.
	effective := *s
	effective.Host, effective.Auth.None = running.Host, running.Auth.None && (s.Auth.None || !s.Auth.Enabled())
	if err := effective.CheckExposure(); err != nil && running.CheckExposure() == nil {
		return nil, err
	}
	next, now := reflect.ValueOf(s).Elem(), reflect.ValueOf(running).Elem()
	for _, key := range allSettings() {
		if !key.is("live") && !reflect.DeepEqual(next.FieldByIndex(key.index).Interface(), now.FieldByIndex(key.index).Interface()) {
			needRestart = append(needRestart, key.path)
		}
	}
	return needRestart, nil
}

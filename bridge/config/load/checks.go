package load

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

func checkAuth(a config.Auth) error {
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
		if parsed, err := url.Parse(address); address != "" && fetched && (err != nil || !config.IsProtected(parsed)) {
			return fmt.Errorf("%s must be an https URL, or http on loopback, since signing keys come from it", key)
		}
	}
	return nil
}

func checkGates(s *config.Settings) error {
	if _, defined := s.Profiles[s.Profile]; s.Profile != "" && !defined {
		return fmt.Errorf("profile %q is not among the profiles %q", s.Profile, slices.Sorted(maps.Keys(s.Profiles)))
	}
	globs := map[string][]string{"rateLimits.tools": slices.Collect(maps.Keys(s.RateLimits.Tools))}
	for name, patterns := range s.Toolsets {
		if s.HasServer(name) {
			return fmt.Errorf("toolsets.%s: a server has this name, and is a toolset already: rename one", name)
		}
		globs["toolsets."+name] = patterns
	}
	for section, lists := range map[string]map[string]config.Access{"roles": s.Roles, "profiles": s.Profiles} {
		for name, access := range lists {
			globs[section+"."+name] = slices.Concat(access.Allow, access.Deny)
		}
	}
	for _, role := range s.Auth.OAuth.Login.Roles {
		if _, defined := s.Roles[role]; !defined && len(s.Roles) > 0 {
			return fmt.Errorf("auth.oauth.login.roles: %q is not among the roles %q", role, slices.Sorted(maps.Keys(s.Roles)))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(globs)) {
		patterns := globs[key]
		for _, pattern := range patterns {
			touches := func(server config.Server) bool { return server.Touches(pattern) }
			if s.Registry.URL == "" && !strings.HasPrefix(pattern, config.BuiltinServer+":") && !slices.ContainsFunc(s.Servers, touches) {
				const note = "%s: %q can match no configured server's tool: a tool's name here starts with its server's prefix"
				s.Notes = append(s.Notes, fmt.Sprintf(note, key, pattern))
			}
		}
		if err := config.CheckGlobs(patterns); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	for i, rule := range s.Policy {
		if rule.Name == "" || rule.When == "" {
			return fmt.Errorf("policy[%d] needs a name and a when", i)
		}
		for _, server := range s.Servers {
			if err := cmp.Or(checkRenamed(&server, rule), checkPrefixIn(&server, rule)); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkTenancy(s *config.Settings) error {
	for _, server := range s.Servers {
		if server.Org != "" && !s.Tenancy.Enabled {
			return fmt.Errorf("server %q has an org, which protects it only with tenancy.enabled: true", server.Name)
		}
	}
	if s.Tenancy.Enabled && !s.Auth.HasIdentities() {
		return errors.New("tenancy needs credentials that name an org: turn on auth.keys or auth.jwt")
	}
	return nil
}

func checkRegistry(r config.Registry) error {
	if len(r.Kafka.Brokers) > 0 && r.URL == "" {
		return errors.New("registry.kafka brings only changes: set registry.url too")
	}
	return checkOptionalURL("registry.url", r.URL)
}

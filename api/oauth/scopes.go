package oauth

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

// scopeForm is RFC 6749's, which also keeps a header whole.
var scopeForm = regexp.MustCompile(`^[!#-\[\]-~]+$`)

// scopes are what clients should ask the issuer of auth.jwt for.
func (p *Resource) scopes() []string {
	scopes := slices.Clone(p.jwt.Scopes)
	if p.jwt.Issuer != "" && p.jwt.Scopes == nil && p.jwt.RolesClaim == "" {
		scopes = slices.Sorted(maps.Keys(p.roles()))
	}
	return slices.DeleteFunc(scopes, func(scope string) bool { return !scopeForm.MatchString(scope) })
}

// NeedingARole wraps a source so that it refuses a token which has none of the roles. Its client would otherwise get an empty list.
func (p *Resource) NeedingARole(source auth.Source) auth.Source { return roleCheck{source, p.roles} }

type roleCheck struct {
	auth.Source
	roles func() map[string]config.Access
}

func (c roleCheck) Verify(ctx context.Context, credential string) (*auth.Principal, error) {
	principal, err := c.Source.Verify(ctx, credential)
	roles := c.roles()
	if principal == nil || len(roles) == 0 {
		return principal, err
	}
	for _, role := range principal.Roles {
		if _, defined := roles[role]; defined {
			return principal, nil
		}
	}
	failure := fault.New(fault.Forbidden, "the token has none of this bridge's roles: ask its issuer for one, or check auth.jwt.rolesClaim")
	failure.Rule = fault.RoleRule
	return nil, failure
}

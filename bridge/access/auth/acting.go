package auth

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// AnyOrg is the Org of a credential that may name any organisation.
	AnyOrg = "*"
	// ServiceRole lets a credential act for users.
	ServiceRole = "service"
	maxNameSize = 256
	// actingGrant starts the Grant of a principal that ActFor made.
	actingGrant = "act:"
)

// Owner is what a principal's calls, streams, sessions and limits are kept under. One user in two orgs is two owners.
func (p *Principal) Owner() string { return cmp.Or(p.owner, p.ID) }

// SameOrg reports whether an owner belongs to the principal's organisation.
func (p *Principal) SameOrg(owner string) bool {
	org, _, inOrg := strings.Cut(owner, "\x00")
	return !p.acting || inOrg && org == p.Org || !inOrg && p.Org == ""
}

// InEveryOrg reports whether the principal looks at the bridge as a whole, as an admin and the command line do.
func (p *Principal) InEveryOrg() bool { return p.Admin && !p.acting }

// IsActing reports whether ActFor made the principal.
func (p *Principal) IsActing() bool { return p.acting }

// Label names the principal to the processes that run for it.
func (p *Principal) Label() string { return LabelOf(p.Owner()) }

// LabelOf is Label for a principal's Owner.
func LabelOf(owner string) string { return strings.Replace(owner, "\x00", ":", 1) }

// IsService reports whether the principal may act for users.
func (p *Principal) IsService() bool { return slices.Contains(p.Roles, ServiceRole) }

// ActFor returns the principal within an organisation, and as a user if one is named. An empty org means p.Org.
func (p *Principal) ActFor(org, user string) (*Principal, error) {
	acting := *p
	switch {
	case !validName(org) || !validName(user) || org == AnyOrg:
		return nil, fault.New(fault.BadRequest, "an organisation or user is named by up to %d printable characters", maxNameSize)
	case org != "" && p.Org != org && p.Org != AnyOrg:
		return nil, fault.New(fault.Forbidden, "this credential does not belong to the organisation %q", org)
	case user != "" && (!p.IsService() || p.Actor != ""):
		return nil, fault.New(fault.Forbidden, "only a credential with the role %q may act for a user", ServiceRole)
	case org != "" || p.Org == AnyOrg:
		acting.Org = org
	}
	if user != "" {
		acting.ID, acting.Actor, acting.Shared = "user:"+user, p.ID, false
		acting.Claims = nil // they are the service's own
	}
	acting.acting = true
	if acting.Org != "" {
		acting.owner = acting.Org + "\x00" + acting.ID
	}
	acting.Grant = grantToActFor(acting.Org, user, p.Grant)
	return &acting, nil
}

// grantToActFor takes the organisation, the user, the credential's grant and any generation. It is a stored format.
func grantToActFor(parts ...string) string {
	grant := append(make([]byte, 0, 160), actingGrant+"["...)
	for _, part := range parts {
		grant = append(rawjson.AppendQuote(grant, part), ',')
	}
	grant[len(grant)-1] = ']'
	return string(grant)
}

// ActFor is Principal.ActFor, with a user whose calls and links end when they are deleted.
func (a *Authenticator) ActFor(p *Principal, org, user string) (*Principal, error) {
	acting, err := p.ActFor(org, user)
	if err != nil || user == "" || a.Deletions == nil {
		return acting, err
	}
	acting.Revoked = a.Deletions.Revoked(p.Revoked, acting.Owner())
	if generation := a.Deletions.Generation(acting.Owner()); generation != "" {
		acting.Grant = grantToActFor(acting.Org, user, p.Grant, generation)
	}
	return acting, nil
}

// Delegate returns the principal as one who may act for users, with the rights that it has for that, or an error.
// The admin has all of them, in every organisation.
func (p *Principal) Delegate() (*Principal, error) {
	switch {
	case p.Admin:
		return &Principal{ID: p.ID, Roles: []string{ServiceRole}, Org: AnyOrg, Grant: p.Grant, Revoked: p.Revoked}, nil
	case p.IsService() && p.Actor == "":
		return p, nil
	}
	return nil, fault.New(fault.Forbidden, "this needs the admin token, or a credential with the role %q", ServiceRole)
}

func validName(name string) bool {
	return len(name) <= maxNameSize && !strings.ContainsFunc(name, unicode.IsControl)
}

func (a *Authenticator) resumeActing(ctx context.Context, grant string) (*Principal, error) {
	var parts []string
	if err := rawjson.Unmarshal([]byte(grant), &parts); err != nil {
		return nil, err
	}
	parts = append(parts, "") // a user who has never been deleted has no generation
	org, user, credential, generation := parts[0], parts[1], parts[2], parts[3]
	principal, err := a.Resume(ctx, credential)
	if err != nil {
		return nil, err
	}
	return a.ResumeUser(principal, org, user, generation)
}

// ResumeUser is ActFor for a token or a link, which is void if its user has been deleted since its generation.
func (a *Authenticator) ResumeUser(p *Principal, org, user, generation string) (*Principal, error) {
	acting, err := a.ActFor(p, org, user)
	if err != nil || user == "" || a.Deletions == nil {
		return acting, err
	}
	// Checking last leaves no moment in which a deletion neither fails this nor ends the principal's Revoked.
	if err := a.Deletions.Check(acting.Owner(), generation); err != nil {
		return nil, err
	}
	return acting, nil
}

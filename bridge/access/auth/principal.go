// Package auth turns a credential into a principal.
package auth

import (
	"context"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
)

const anonymousID = "anonymous"

// Principal is who a caller is. It never changes.
type Principal struct {
	// ID is unique and safe to log.
	ID    string
	Admin bool
	// Shared is set when several people may be this principal, as with one token for a team.
	Shared bool

	// Sole is set for a shared credential where no caller has an identity of their own.
	Sole bool
	// Toolsets is nil for all of them.
	Toolsets []string
	// NeedsRole is set for a key or a JWT, which may call nothing but what its Roles allow, once any roles exist.
	NeedsRole bool
	Roles     []string
	Org       string
	// Claims is a JSON object that the token carries, or nil.
	Claims []byte
	// Ceiling, if set, is the same user with the rights of the service that minted the token. What it may not do, nor may the token.
	Ceiling *Principal
	// Actor is the service that acts for this user. It, acting and owner are set by ActFor.
	Actor  string
	acting bool
	owner  string

	// Grant lets a link stand for the credential, through Resume. It never leaves the bridge unsealed.
	Grant string
	// Revoked ends when the credential is revoked. It is nil if that cannot happen.
	Revoked context.Context
	// Expires, unless zero, ends the streams of a token that its client will replace. Its sessions go on with the next.
	Expires time.Time
}

// Local is the principal of stdio and the command line.
func Local() *Principal { return &Principal{ID: config.LocalUser, Admin: true} }

// Claimant is the principal as shared pools count it. p may be nil, for a caller with no credential.
func (p *Principal) Claimant() share.Claimant {
	if p == nil {
		return share.Claimant{}
	}
	return share.Claimant{Name: p.Owner(), Group: p.group(), Sole: p.Sole, Admin: p.Admin}
}

// group is the principal's organisation, or else the credential that minted its token or acts for it.
func (p *Principal) group() string {
	if p.Org != "" && p.Org != AnyOrg {
		return p.Org
	}
	return p.Actor
}

// DataOwner is whose folder and accounts the principal uses. With no auth there is one user, who is also the command line's.
func (p *Principal) DataOwner() string {
	if p.ID == anonymousID {
		return config.LocalUser
	}
	return p.Owner()
}

// Ended is closed when the credential is revoked, which ends its sessions and streams. It is nil if that cannot happen.
// Whoever waits on it must keep p, since a user's Revoked is released once nothing refers to it.
func (p *Principal) Ended() <-chan struct{} {
	if p.Revoked == nil {
		return nil
	}
	return p.Revoked.Done()
}

// OnRevocation calls end, on a goroutine of its own, when one person's credential is revoked, unless stop is called first.
// A team's token is replaced as a matter of routine, and its calls go on.
func (p *Principal) OnRevocation(end func()) (stop func() bool) {
	if p.Revoked == nil || p.Shared {
		return func() bool { return true }
	}
	return context.AfterFunc(p.Revoked, end)
}

// UntilRevoked returns a context that also ends, with a cause, when OnRevocation would call.
func (p *Principal) UntilRevoked(ctx context.Context, cause error) (_ context.Context, release func()) {
	if p.Revoked == nil || p.Shared {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := p.OnRevocation(func() { cancel(cause) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Expiry returns a channel that signals when the token expires, or nil if it does not.
func (p *Principal) Expiry() <-chan time.Time {
	if p.Expires.IsZero() {
		return nil
	}
	return time.After(time.Until(p.Expires))
}

// ExpiringBy returns the principal as one that expires no later than a time, which may be zero for never.
func (p *Principal) ExpiringBy(expires time.Time) *Principal {
	if expires.IsZero() || !p.Expires.IsZero() && p.Expires.Before(expires) {
		return p
	}
	limited := *p
	limited.Expires = expires
	return &limited
}

// HasEnded reports whether the credential has been revoked or has expired since it was checked.
func (p *Principal) HasEnded() bool {
	return p.Revoked != nil && p.Revoked.Err() != nil || !p.Expires.IsZero() && !time.Now().Before(p.Expires)
}

// Deletions knows which users have been deleted. Each deletion starts a new generation of the user's id.
type Deletions interface {
	// Revoked returns a context that ends with a credential's, or when the user is deleted.
	Revoked(credential context.Context, owner string) context.Context
	// Generation is the user's, as of the latest read. Refresh reads now.
	Generation(owner string) string
	Refresh() error
	// Check fails unless a generation is the user's present one.
	Check(owner, generation string) error
}

// Source is one kind of credential. Its methods return nil, with no error, for what is not of its kind.
type Source interface {
	Verify(ctx context.Context, credential string) (*Principal, error)
	// Resume returns the principal whose Grant this is, if its credential still holds.
	Resume(ctx context.Context, grant string) (*Principal, error)
}

package auth

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"sync/atomic"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

// Authenticator checks credentials. It is safe for concurrent use.
type Authenticator struct {
	anonymous *Principal
	sources   []Source
	// Deletions is nil where no user can be deleted. It must be set before the first request.
	Deletions Deletions
	// endAnonymous is called when a reload turns auth on.
	endAnonymous context.CancelFunc
	enabled      atomic.Bool
	token, admin atomic.Pointer[staticToken]
}

type staticToken struct {
	digest    [sha256.Size]byte
	principal *Principal
	end       context.CancelFunc
}

// New makes an Authenticator for the given settings.
func New(settings config.Auth) *Authenticator {
	a := &Authenticator{anonymous: &Principal{ID: anonymousID, Shared: true, Sole: true, Grant: "anonymous"}}
	a.anonymous.Revoked, a.endAnonymous = context.WithCancel(context.Background())
	a.Apply(settings)
	return a
}

// Add accepts another kind of credential. It must come before the first request.
func (a *Authenticator) Add(source Source) { a.sources = append(a.sources, source) }

// Apply takes up new tokens, and ends what the old ones had open. It never turns auth off.
func (a *Authenticator) Apply(settings config.Auth) {
	replaceToken(&a.token, settings.Token, Principal{ID: "token", Shared: true, Sole: !settings.HasIdentities()})
	replaceToken(&a.admin, settings.AdminToken, Principal{ID: "admin", Shared: true, Admin: true})
	if settings.Enabled() && !a.enabled.Swap(true) {
		a.endAnonymous()
	}
}

func replaceToken(slot *atomic.Pointer[staticToken], secret string, principal Principal) {
	var next *staticToken
	if secret != "" {
		next = &staticToken{digest: sha256.Sum256([]byte(secret)), principal: &principal}
		principal.Revoked, next.end = context.WithCancel(context.Background())
		principal.Grant = principal.ID + ":" + hex.EncodeToString(next.digest[:])
	}
	old := slot.Load()
	if old != nil && next != nil && old.digest == next.digest {
		return
	}
	slot.Store(next)
	if old != nil {
		old.end()
	}
}

// Enabled reports whether callers need a credential.
func (a *Authenticator) Enabled() bool { return a.enabled.Load() }

// Authenticate returns the principal that a credential stands for.
func (a *Authenticator) Authenticate(ctx context.Context, credential string) (*Principal, error) {
	if !a.Enabled() {
		return a.anonymous, nil
	}
	if credential == "" {
		return nil, fault.New(fault.Unauthorized, "this bridge needs a credential: send it as Authorization: Bearer TOKEN")
	}
	for _, token := range [...]*staticToken{a.admin.Load(), a.token.Load()} {
		if token == nil {
			continue
		}
		if digest := sha256.Sum256([]byte(credential)); subtle.ConstantTimeCompare(digest[:], token.digest[:]) == 1 {
			return token.principal, nil
		}
	}
	for _, source := range a.sources {
		if principal, err := source.Verify(ctx, credential); principal != nil || err != nil {
			return principal, err
		}
	}
	return nil, fault.New(fault.Unauthorized, "the credential is not valid: check it with the bridge's operator")
}

// Resume returns the principal whose Grant this is, if its credential still holds.
func (a *Authenticator) Resume(ctx context.Context, grant string) (*Principal, error) {
	if wrapped, acting := strings.CutPrefix(grant, actingGrant); acting {
		return a.resumeActing(ctx, wrapped)
	}
	for _, token := range [...]*staticToken{a.admin.Load(), a.token.Load()} {
		if token != nil && token.principal.Grant == grant {
			return token.principal, nil
		}
	}
	for _, source := range a.sources {
		if principal, err := source.Resume(ctx, grant); principal != nil || err != nil {
			return principal, err
		}
	}
	return nil, fault.New(fault.Unauthorized, "the credential that this URL stands for has ended")
}

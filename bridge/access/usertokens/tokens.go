// Package usertokens mints the tokens that a web app's backend gives to its signed-in users. Minting stores nothing.
package usertokens

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	prefix      = "bru_"
	grantPrefix = "user:"
	sealedUse   = "user token"

	defaultTTL = 15 * time.Minute
	maxTTL     = 24 * time.Hour
	// maxSealedBytes keeps a token, and a URL that is signed for it, within what proxies take.
	maxSealedBytes = 4 << 10
)

// Terms are what a backend asks for. Roles and Toolsets that are nil mean the minter's own.
type Terms struct {
	User      string
	Roles     []string
	Toolsets  []string
	Org       string
	Claims    []byte
	ExpiresIn time.Duration
}

// grant is all that a principal is made from. It has no expiry, so that the links to a user's files and media outlive the token.
type grant struct {
	User     string      `json:"u"`
	Org      string      `json:"o,omitzero"`
	Roles    []string    `json:"r,omitzero"`
	Toolsets []string    `json:"t,omitzero"`
	Claims   rawjson.Raw `json:"c,omitzero"`
	// Minter is the Grant of the credential that asked for the token.
	Minter string `json:"m"`
	// Generation is the user's when the token was minted.
	Generation string `json:"g,omitzero"`
}

// Tokens is the auth.Source of user tokens. It is safe for concurrent use.
type Tokens struct {
	auth     *auth.Authenticator
	sealer   *seal.Sealer
	verified auth.Cache[verified]
}

// verified is a token that has been opened.
type verified struct {
	grant
	user *auth.Principal
}

// New makes the tokens of a secret. The authenticator must have Deletions.
func New(authenticator *auth.Authenticator, secret []byte) *Tokens {
	return &Tokens{auth: authenticator, sealer: seal.New(secret)}
}

// Mint returns a token, and the principal that it stands for.
func (t *Tokens) Mint(settings *config.Settings, minter *auth.Principal, terms Terms) (Minted, error) {
	user, err := t.User(settings, minter, terms.Org, terms.User)
	if err != nil {
		return Minted{}, err
	}
	if err := terms.fitWithin(settings, user); err != nil {
		return Minted{}, err
	}
	if err := t.auth.Deletions.Refresh(); err != nil {
		return Minted{}, err
	}
	payload := rawjson.Marshal(grant{
		User: terms.User, Org: user.Org, Roles: terms.Roles, Toolsets: terms.Toolsets, Claims: terms.Claims,
		Minter: minter.Grant, Generation: t.auth.Deletions.Generation(user.Owner()),
	})
	if len(payload) > maxSealedBytes {
		return Minted{}, fault.New(fault.BadRequest, "a token's roles, toolsets and claims may take %d bytes together", maxSealedBytes)
	}
	expires := time.Now().Add(cmp.Or(terms.ExpiresIn, defaultTTL))
	if !minter.Expires.IsZero() && minter.Expires.Before(expires) {
		expires = minter.Expires
	}
	token := prefix + t.sealer.Seal(sealedUse, payload, expires)
	return Minted{Token: token, Expires: expires, Principal: user.ID, Owner: user.DataOwner()}, nil
}

// Minted is a new token.
type Minted struct {
	Token, Principal string
	// Owner is the principal's DataOwner.
	Owner   string
	Expires time.Time
}

// User returns one of a minter's users, with all the minter's rights.
func (t *Tokens) User(settings *config.Settings, minter *auth.Principal, org, id string) (*auth.Principal, error) {
	delegate, err := minter.Delegate()
	if err != nil {
		return nil, err
	}
	if id == "" {
		return nil, fault.New(fault.BadRequest, "user is required: give your app's own id for the user")
	}
	user, err := delegate.ActFor(org, id)
	if err == nil && settings.Tenancy.Enabled && user.Org == "" {
		return nil, fault.New(fault.BadRequest, "this bridge serves several organisations: name the user's in org")
	}
	return user, err
}

// fitWithin checks the terms, and fills in what they leave out from the ceiling.
func (t *Terms) fitWithin(settings *config.Settings, ceiling *auth.Principal) error {
	if t.Roles == nil {
		t.Roles = slices.DeleteFunc(slices.Clone(ceiling.Roles), func(role string) bool { return role == auth.ServiceRole })
	}
	if t.Toolsets == nil {
		t.Toolsets = ceiling.Toolsets
	}
	switch {
	case t.ExpiresIn < 0 || t.ExpiresIn > maxTTL:
		return fault.New(fault.BadRequest, "expiresIn is a number of seconds from 1 to %d", int(maxTTL.Seconds()))
	case t.Claims != nil && !rawjson.IsObject(t.Claims):
		return fault.New(fault.BadRequest, "claims must be an object")
	}
	for _, role := range t.Roles {
		_, defined := settings.Roles[role]
		held := slices.Contains(ceiling.Roles, role)
		if role == auth.ServiceRole || ceiling.NeedsRole && !held {
			return fault.New(fault.Forbidden, "this credential cannot give a user the role %.100q", role)
		}
		if !defined && !held && len(settings.Roles) > 0 {
			return fault.New(fault.BadRequest, "the settings have no role %.100q", role)
		}
	}
	for _, toolset := range t.Toolsets {
		if ceiling.Toolsets != nil && !slices.Contains(ceiling.Toolsets, toolset) {
			return fault.New(fault.Forbidden, "this credential does not have the toolset %.100q itself", toolset)
		}
		if ceiling.Toolsets == nil && !settings.HasToolset(toolset) {
			return fault.New(fault.BadRequest, "the settings have no toolset %.100q", toolset)
		}
	}
	return nil
}

// Verify implements auth.Source.
func (t *Tokens) Verify(ctx context.Context, credential string) (*auth.Principal, error) {
	sealed, ours := strings.CutPrefix(credential, prefix)
	if !ours {
		return nil, nil
	}
	if known := t.verified.Get(sealed); known != nil && t.stillHolds(ctx, known) {
		return known.user, nil
	}
	payload, expires, err := t.sealer.OpenTimed(sealedUse, sealed)
	if err != nil {
		return nil, fault.New(fault.Unauthorized, "the user token is not valid, as %v: get a new one from the app's backend", err)
	}
	opened, err := t.open(ctx, grantPrefix+string(payload))
	if err != nil {
		return nil, err
	}
	opened.user.Expires = expires
	t.verified.Put(sealed, opened)
	return opened.user, nil
}

// stillHolds asks the stores again, so that a token is refused when one of them cannot be read.
func (t *Tokens) stillHolds(ctx context.Context, known *verified) bool {
	if known.user.HasEnded() || t.auth.Deletions.Check(known.user.Owner(), known.Generation) != nil {
		return false
	}
	_, err := t.auth.Resume(ctx, known.Minter)
	return err == nil
}

// Resume implements auth.Source.
func (t *Tokens) Resume(ctx context.Context, text string) (*auth.Principal, error) {
	if !strings.HasPrefix(text, grantPrefix) {
		return nil, nil
	}
	opened, err := t.open(ctx, text)
	if err != nil {
		return nil, err
	}
	return opened.user, nil
}

func (t *Tokens) open(ctx context.Context, text string) (*verified, error) {
	var granted grant
	if err := rawjson.Unmarshal([]byte(strings.TrimPrefix(text, grantPrefix)), &granted); err != nil {
		return nil, err
	}
	minter, err := t.minterOf(ctx, granted)
	if fault.Is(err, fault.Forbidden) || fault.Is(err, fault.Unauthorized) {
		return nil, fault.New(fault.Unauthorized, "the credential that minted this user token has ended: get a new token")
	}
	if err != nil {
		return nil, err
	}
	ceiling, err := t.auth.ResumeUser(minter, granted.Org, granted.User, granted.Generation)
	if err != nil {
		return nil, err
	}
	ceiling.Claims, ceiling.Expires, ceiling.Grant = granted.Claims, time.Time{}, text
	user := *ceiling
	user.Roles, user.Toolsets, user.NeedsRole = granted.Roles, granted.Toolsets, true
	if ceiling.NeedsRole { // a service's, and not the admin's
		user.Ceiling = ceiling
	}
	return &verified{granted, &user}, nil
}

func (t *Tokens) minterOf(ctx context.Context, granted grant) (*auth.Principal, error) {
	minter, err := t.auth.Resume(ctx, granted.Minter)
	if err != nil {
		return nil, err
	}
	return minter.Delegate()
}

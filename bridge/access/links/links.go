// Package links makes and checks the URLs that stand for a credential: those of files, of media and of event streams.
// A link opens one thing, and no longer than its credential could.
package links

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

const (
	// ticketTTL is how long a ticket outlasts its last use.
	ticketTTL = time.Minute
	maxStored = 100_000
	// maxInline keeps URLs short. A longer grant is stored once, and its links refer to it.
	maxInline = 256
	// referencePrefix starts no grant.
	referencePrefix = "@"
	storedUse       = "link grant"
)

// Target is the one thing that a link opens. Its text is sealed into the link, and so is a stored format.
type Target string

// File is a file of the credential's folder.
func File(name string) Target { return Target("file " + name) }

// Media is a block of a call's result.
func Media(call, index string) Target { return Target("media " + call + " " + index) }

// Stream is an event stream.
func Stream(id string) Target { return Target("events " + id) }

// Resumer finds the principal of a grant, if its credential still holds.
type Resumer interface {
	Resume(ctx context.Context, grant string) (*auth.Principal, error)
}

// Links is safe for concurrent use.
type Links struct {
	sealer *seal.Sealer
	grants storage.Table
}

// New makes the links of a secret.
func New(sealer *seal.Sealer, tables storage.Tables) *Links {
	return &Links{sealer: sealer, grants: tables("link-grants", maxStored)}
}

// Signer returns the signature of a link.
type Signer func(Target) string

// Signer signs links for a grant. They outlast a user token, which is replaced as a matter of routine.
func (l *Links) Signer(ctx context.Context, owner, grant string, ttl time.Duration) Signer {
	expires := time.Now().Add(ttl)
	payload := grant
	if len(grant) > maxInline {
		key := storage.Key(grant, ttl.String())[:32]
		if l.store(ctx, owner, key, grant, ttl) == nil { // otherwise a long link serves
			payload = referencePrefix + key
		}
	}
	return func(target Target) string { return l.sealer.Seal(string(target), []byte(payload), expires) }
}

// Ticket signs a link that lasts while it is in use, and ends when its token expires.
func (l *Links) Ticket(ctx context.Context, principal *auth.Principal, target Target) (string, error) {
	key := rand.Text()
	if err := l.store(ctx, principal.Owner(), key, principal.Grant, ticketTTL); err != nil {
		return "", err
	}
	return l.sealer.Seal(string(target), []byte(referencePrefix+key), principal.Expires), nil
}

func (l *Links) store(ctx context.Context, owner, key, grant string, ttl time.Duration) error {
	return l.grants.Of(owner).Set(ctx, []string{key}, []byte(l.sealer.Seal(storedUse, []byte(grant), time.Time{})), ttl)
}

// Open returns the principal that a link stands for. It expires with the link.
func (l *Links) Open(ctx context.Context, credentials Resumer, target Target, signature string) (*auth.Principal, error) {
	payload, expires, err := l.sealer.OpenTimed(string(target), signature)
	if err != nil {
		return nil, refuse(err)
	}
	grant, err := l.grantIn(ctx, string(payload))
	if err != nil {
		return nil, err
	}
	principal, err := credentials.Resume(ctx, grant)
	if err != nil {
		return nil, err
	}
	return principal.ExpiringBy(expires), nil
}

func (l *Links) grantIn(ctx context.Context, payload string) (string, error) {
	key, isReference := strings.CutPrefix(payload, referencePrefix)
	if !isReference {
		return payload, nil
	}
	stored, err := l.grants.Get(ctx, key)
	if err != nil {
		return "", err
	}
	grant, err := l.sealer.Open(storedUse, string(stored))
	if err != nil {
		return "", refuse(seal.ErrExpired)
	}
	return string(grant), nil
}

func refuse(reason error) error {
	return fault.New(fault.Unauthorized, "this URL cannot be used, since %v: get a new one with your credential", reason)
}

// Hold keeps a ticket valid until release is called, and for its TTL after that.
func (l *Links) Hold(target Target, ticket string) (release func()) {
	payload, _ := l.sealer.Open(string(target), ticket) // one that does not open has nothing to renew
	key := strings.TrimPrefix(string(payload), referencePrefix)
	// A failure only makes the ticket end sooner.
	renew := func() { _ = l.grants.Renew(context.Background(), key, ticketTTL) }
	held, stop := context.WithCancel(context.Background())
	go func() {
		for held.Err() == nil {
			renew()
			_ = wait.Sleep(held, ticketTTL/3)
		}
	}()
	return func() {
		stop()
		renew()
	}
}

// Erase removes what is stored for an owner's links.
func (l *Links) Erase(ctx context.Context, owner string) error { return l.grants.Of(owner).Clear(ctx) }

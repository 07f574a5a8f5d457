package keys

import (
	"context"
	"encoding/hex"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/wire/fault"
)

const grantPrefix = "key:"

// Ring checks keys against a copy of its Store in memory, so no credential causes a query. It is safe for concurrent use.
type Ring struct {
	store Store
	log   *slog.Logger
	// refusals keeps a stranger from filling the log.
	refusals *rate.Limiter

	current atomic.Pointer[snapshot]
	watcher *watch.Watcher
}

// snapshot is the keys in force at one time. It is replaced whole, and never changed.
type snapshot struct {
	live     map[Hash]*liveKey
	revision int64
}

type liveKey struct {
	terms     Terms
	principal *auth.Principal
	end       context.CancelFunc
}

// NewRing follows a Store until Close.
func NewRing(store Store, log *slog.Logger) *Ring {
	r := &Ring{refusals: rate.NewLimiter(1, 20), store: store, log: log}
	r.current.Store(&snapshot{})
	r.watcher = watch.Start("the key store", log, r.read)
	return r
}

// Close stops following the Store.
func (r *Ring) Close() { r.watcher.Close() }

// Verify returns the principal of a credential that starts with Prefix.
func (r *Ring) Verify(_ context.Context, credential string) (*auth.Principal, error) {
	if !strings.HasPrefix(credential, Prefix) {
		return nil, nil
	}
	return r.principal(HashOf(credential))
}

// Resume returns the principal whose Grant this is, while its key is in force.
func (r *Ring) Resume(_ context.Context, grant string) (*auth.Principal, error) {
	digits, ours := strings.CutPrefix(grant, grantPrefix)
	hash, err := hex.DecodeString(digits)
	if !ours || err != nil || len(hash) != len(Hash{}) {
		return nil, nil
	}
	return r.principal(Hash(hash))
}

func (r *Ring) principal(hash Hash) (*auth.Principal, error) {
	if r.watcher.Check() != nil {
		return nil, fault.New(fault.ServerUnavailable,
			"the key store cannot be read, so no key is accepted for now: the bridge's log has the cause")
	}
	if found := r.current.Load().live[hash]; found != nil && !found.terms.Expired(time.Now()) {
		return found.principal, nil
	}
	if r.refusals.Allow() {
		r.log.Warn("refused a key that is unknown, disabled or expired", "fingerprint", hash.Fingerprint())
	}
	return nil, fault.New(fault.Forbidden,
		"the API key (fingerprint %s) is unknown, disabled or expired: ask the bridge's operator for a new one", hash.Fingerprint())
}

// read is the watcher's.
func (r *Ring) read(ctx context.Context) error {
	next := *r.current.Load()
	err := r.load(ctx, &next)
	next.dropExpired()
	r.current.Store(&next)
	return err
}

// load brings a snapshot up to the Store's revision, and ends the keys that are no longer in force.
func (r *Ring) load(ctx context.Context, s *snapshot) error {
	revision, err := r.store.Revision(ctx)
	if err != nil || s.live != nil && revision == s.revision {
		return err
	}
	list, err := r.store.List(ctx)
	if err != nil {
		return err
	}
	live := make(map[Hash]*liveKey, len(list))
	for _, key := range list {
		if key.Disabled {
			continue
		}
		live[key.Hash] = s.live[key.Hash]
		if live[key.Hash] == nil {
			live[key.Hash] = newLiveKey(key)
		}
	}
	s.revision = revision
	s.replace(live)
	return nil
}

func (s *snapshot) dropExpired() {
	now := time.Now()
	expired := func(_ Hash, key *liveKey) bool { return key.terms.Expired(now) }
	for hash, key := range s.live {
		if expired(hash, key) {
			live := maps.Clone(s.live)
			maps.DeleteFunc(live, expired)
			s.replace(live)
			return
		}
	}
}

func (s *snapshot) replace(live map[Hash]*liveKey) {
	for hash, held := range s.live {
		if live[hash] == nil {
			held.end()
		}
	}
	s.live = live
}

func newLiveKey(key Key) *liveKey {
	revoked, end := context.WithCancel(context.Background())
	return &liveKey{terms: key.Terms, end: end, principal: &auth.Principal{
		ID: "key:" + key.Hash.Fingerprint(), NeedsRole: true, Toolsets: key.Toolsets, Roles: key.Roles, Org: key.Org,
		Grant: grantPrefix + hex.EncodeToString(key.Hash[:]), Revoked: revoked,
	}}
}

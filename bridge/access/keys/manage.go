package keys

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

// Create makes a key. Its secret cannot be had again.
func (r *Ring) Create(ctx context.Context, settings *config.Settings, terms Terms) (secret string, key Key, err error) {
	now := time.Now()
	if err := terms.check(settings, now); err != nil {
		return "", Key{}, err
	}
	// The fingerprint is the principal's id, so one that has been used would inherit another's calls and history.
	err = ErrTaken
	for errors.Is(err, ErrTaken) {
		var random [32]byte
		_, _ = rand.Read(random[:]) // it never fails
		secret = Prefix + hex.EncodeToString(random[:])
		key = Key{Hash: HashOf(secret), Terms: terms, CreatedAt: now.Unix()}
		err = r.store.Add(ctx, key)
	}
	if errors.Is(err, ErrFull) {
		return "", Key{}, fault.New(fault.Conflict,
			"the key store holds its limit of %d keys: delete some that are disabled or expired", MaxKeys)
	}
	if err := r.changed("key created", key, err); err != nil {
		return "", Key{}, err
	}
	return secret, key, nil
}

// List returns the keys, oldest first.
func (r *Ring) List(ctx context.Context) ([]Key, error) {
	list, err := r.store.List(ctx)
	if err != nil {
		return nil, fault.New(fault.ServerUnavailable, "the key store cannot be read: %v", err)
	}
	return list, nil
}

// Disable ends a key, given as itself or as its fingerprint, and keeps it listed.
func (r *Ring) Disable(ctx context.Context, reference string) (Key, error) {
	key, err := r.find(ctx, reference)
	if err != nil {
		return key, err
	}
	key.Disabled = true
	return key, r.changed("key disabled", key, r.store.Disable(ctx, key.Hash))
}

// Delete ends a key, given as itself or as its fingerprint, and forgets it.
func (r *Ring) Delete(ctx context.Context, reference string) (Key, error) {
	key, err := r.find(ctx, reference)
	if err != nil {
		return key, err
	}
	return key, r.changed("key deleted", key, r.store.Delete(ctx, key.Hash))
}

// find never quotes the reference, which may be a key.
func (r *Ring) find(ctx context.Context, reference string) (Key, error) {
	list, err := r.List(ctx)
	if err != nil {
		return Key{}, err
	}
	hash := HashOf(reference)
	for _, key := range list {
		if key.Hash == hash || strings.EqualFold(key.Hash.Fingerprint(), reference) {
			return key, nil
		}
	}
	return Key{}, fault.New(fault.NotFound,
		"there is no such key: give the whole key, or its fingerprint of 8 hex digits as the list shows it")
}

// changed makes a write take effect in this process.
func (r *Ring) changed(what string, key Key, err error) error {
	if err != nil {
		return fault.New(fault.ServerUnavailable, "the key store cannot be written: %v", err)
	}
	_ = r.watcher.Refresh() // a failure refuses every key
	r.log.Info(what, "fingerprint", key.Hash.Fingerprint(), "name", key.Name)
	return nil
}

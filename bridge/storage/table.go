// Package storage is the table of small values that expire, such as tickets, idempotency keys and OAuth state.
// It is kept in memory here, in the state folder by storage/sqlite, and for a cluster by storage/redis.
package storage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"
)

// Table is one table of such values. Its methods are atomic and safe for concurrent use.
// A full table drops a value of the owner who has most: the one that was added or renewed longest ago.
type Table interface {
	// Of returns the same table, for adding values that count as this owner's.
	Of(owner string) Table
	// Add keeps a value unless its key has one, which it then returns.
	Add(ctx context.Context, key string, value []byte, ttl time.Duration) (existing []byte, err error)
	// Set gives all the keys one value, in place of any that they had, in one round trip.
	Set(ctx context.Context, keys []string, value []byte, ttl time.Duration) error
	// Swap gives a key a new value and TTL if it still has the old value. A nil value removes it.
	Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (swapped bool, err error)
	// Get returns a key's value, or nil.
	Get(ctx context.Context, key string) ([]byte, error)
	// Take is Get that also removes the value.
	Take(ctx context.Context, key string) ([]byte, error)
	// Renew gives a value a new TTL, if it is still there.
	Renew(ctx context.Context, key string, ttl time.Duration) error
	// Clear removes all the values that were added as this owner's. In a state folder, it leaves none of their bytes in the files.
	Clear(ctx context.Context) error
}

// Tables opens the table of a name. limit is how many values it may hold.
type Tables func(name string, limit int) Table

// Key makes one key of several parts. It has a fixed size, and shows no secret.
func Key(parts ...string) string {
	digest := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(digest[:])
}

// Update replaces a key's value, which may be nil, with what edit makes of it. If another writer comes between, edit runs again.
func Update(ctx context.Context, table Table, key string, ttl time.Duration, edit func(old []byte) ([]byte, error)) error {
	for {
		old, err := table.Get(ctx, key)
		if err != nil {
			return err
		}
		value, err := edit(old)
		if err != nil {
			return err
		}
		var written bool
		if old == nil {
			old, err = table.Add(ctx, key, value, ttl)
			written = old == nil
		} else {
			written, err = table.Swap(ctx, key, old, value, ttl)
		}
		if written || err != nil {
			return err
		}
	}
}

// UserDeletions names the table that takes new values even when Redis is full, since a deletion must not wait for room.
const UserDeletions = "user-deletions"

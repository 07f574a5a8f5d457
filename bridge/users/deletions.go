package users

import (
	"cmp"
	"context"
	"crypto/rand"
	"hash/crc32"
	"log/slog"
	"maps"
	"strconv"
	"sync"
	"time"

	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// deletionTTL is how long a deletion is kept. By then every token and link from before it has expired.
	deletionTTL = 26 * time.Hour
	// maxDeletions bounds those of one organisation or credential within that time.
	maxDeletions = 10_000

	// The list is kept in shards, so that a deletion rewrites little. revisionsKey has a random text for each, which changes with it.
	shardCount   = 64
	revisionsKey = "revisions"
	// unshardedKey is the whole list, as version 0.2.0 stored it.
	unshardedKey = "list"
)

// deletion is the latest of a user. Tokens and links of any other generation are void. Its JSON is a stored format.
type deletion struct {
	Generation string    `json:"generation"`
	At         time.Time `json:"at"`
	WithData   bool      `json:"data,omitzero"`
	// Quota is what it counts against, and is empty for the admin's.
	Quota string `json:"quota,omitzero"`
	// Origin tells a bridge its own.
	Origin string `json:"origin,omitzero"`
}

// shard holds deletions by owner.
type shard map[string]deletion

func shardOf(owner string) int { return int(crc32.ChecksumIEEE([]byte(owner)) % shardCount) }

func shardKey(index int) string { return "list:" + strconv.Itoa(index) }

// Deletions follows the recent deletions of users, which all bridges on one database share. It is safe for concurrent use.
type Deletions struct {
	table   storage.Table
	origin  string
	watcher *watch.Watcher
	revoked watch.Contexts
	// erasedElsewhere is called when another bridge has deleted a user's data.
	erasedElsewhere func(owner string)
	// revisions and isLoaded belong to the watcher's reads.
	revisions [shardCount]string
	isLoaded  bool

	mu        sync.RWMutex
	shards    [shardCount]shard
	unsharded shard
}

// FollowDeletions reads the deletions so far, and follows them until Close. erasedElsewhere must not block.
func FollowDeletions(tables storage.Tables, log *slog.Logger, erasedElsewhere func(owner string)) *Deletions {
	// The table has room to spare, since a full one would drop a shard.
	d := &Deletions{table: tables(storage.UserDeletions, 2*shardCount), origin: rand.Text()[:8], erasedElsewhere: erasedElsewhere}
	d.watcher = watch.Start("the list of deleted users", log, d.read)
	_ = d.watcher.Refresh() // Check reports it
	return d
}

// Close stops following.
func (d *Deletions) Close() { d.watcher.Close() }

// Revoked implements auth.Deletions.
func (d *Deletions) Revoked(credential context.Context, owner string) context.Context {
	return d.revoked.Of(credential, owner)
}

// Generation implements auth.Deletions.
func (d *Deletions) Generation(owner string) string {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return cmp.Or(d.shards[shardOf(owner)][owner].Generation, d.unsharded[owner].Generation)
}

// Refresh implements auth.Deletions.
func (d *Deletions) Refresh() error { return unreadable(d.watcher.Refresh()) }

// Check implements auth.Deletions.
func (d *Deletions) Check(owner, generation string) error {
	if err := d.watcher.Check(); err != nil {
		return unreadable(err)
	}
	if latest := d.Generation(owner); latest != "" && latest != generation {
		return fault.New(fault.Unauthorized, "this credential's user has been deleted")
	}
	return nil
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.ServerUnavailable, "the list of deleted users cannot be read, so no user token is accepted for now: try again")
}

// add voids a user's tokens and links, and ends all that runs for them.
func (d *Deletions) add(ctx context.Context, owner, quota string, withData bool) error {
	if quota != "" && d.countOf(quota) >= maxDeletions {
		return fault.New(fault.RateLimited, "this credential or its organisation has deleted %d users within a day: try again later",
			maxDeletions)
	}
	index := shardOf(owner)
	err := storage.Update(ctx, d.table, shardKey(index), deletionTTL, func(stored []byte) ([]byte, error) {
		byOwner := decodeShard(stored)
		byOwner[owner] = deletion{Generation: rand.Text()[:8], At: time.Now(), WithData: withData, Quota: quota, Origin: d.origin}
		return rawjson.Marshal(byOwner), nil
	})
	if err != nil {
		return err
	}
	err = storage.Update(ctx, d.table, revisionsKey, deletionTTL, func(stored []byte) ([]byte, error) {
		revisions := decodeRevisions(stored)
		revisions[index] = rand.Text()[:8]
		return rawjson.Marshal(revisions), nil
	})
	if err != nil {
		return err
	}
	return d.Refresh()
}

func (d *Deletions) countOf(quota string) (count int) {
	since := time.Now().Add(-deletionTTL)
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, byOwner := range d.shards {
		for _, known := range byOwner {
			if known.Quota == quota && known.At.After(since) {
				count++
			}
		}
	}
	return count
}

func decodeShard(stored []byte) shard {
	byOwner := shard{}
	_ = rawjson.Unmarshal(stored, &byOwner) // with no deletion there is no list
	maps.DeleteFunc(byOwner, func(_ string, old deletion) bool { return time.Since(old.At) > deletionTTL })
	return byOwner
}

func decodeRevisions(stored []byte) (revisions [shardCount]string) {
	_ = rawjson.Unmarshal(stored, &revisions) // with no deletion there are none
	return revisions
}

// read is the watcher's.
func (d *Deletions) read(ctx context.Context) error {
	if !d.isLoaded {
		if err := d.readUnsharded(ctx); err != nil {
			return err
		}
	}
	stored, err := d.table.Get(ctx, revisionsKey)
	if err != nil {
		return err
	}
	for index, revision := range decodeRevisions(stored) {
		if revision == d.revisions[index] {
			continue
		}
		list, err := d.table.Get(ctx, shardKey(index))
		if err != nil {
			return err
		}
		d.revisions[index] = revision
		d.obey(d.replace(index, decodeShard(list)))
	}
	d.isLoaded = true
	return nil
}

func (d *Deletions) readUnsharded(ctx context.Context) error {
	list, err := d.table.Get(ctx, unshardedKey)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unsharded = decodeShard(list)
	return err
}

// replace returns the deletions that are new.
func (d *Deletions) replace(index int, byOwner shard) shard {
	d.mu.Lock()
	defer d.mu.Unlock()
	added := maps.Clone(byOwner)
	maps.DeleteFunc(added, func(owner string, latest deletion) bool {
		return latest.Generation == d.shards[index][owner].Generation
	})
	d.shards[index] = byOwner
	return added
}

func (d *Deletions) obey(added shard) {
	for owner, latest := range added {
		d.revoked.Cancel(owner)
		// What a bridge finds at its start has been erased already, and the user may have come back since.
		if d.isLoaded && latest.WithData && latest.Origin != d.origin {
			d.erasedElsewhere(owner)
		}
	}
}

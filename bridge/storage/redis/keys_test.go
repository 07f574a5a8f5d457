package redis_test

import (
	"log/slog"
	"testing"
	"time"

	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage/redis"
	"mcpbridge/bridge/storage/sqlite"
	"mcpbridge/bridge/wire/fault"
)

func keyForms() forms[keys.Store] {
	return forms[keys.Store]{"SQLite": onSQLite((*sqlite.DB).Keys), "Redis": onRedis((*redis.Cluster).Keys)}
}

func newRing(t *testing.T, store keys.Store) *keys.Ring {
	ring := keys.NewRing(store, slog.New(slog.DiscardHandler))
	t.Cleanup(ring.Close)
	return ring
}

func TestKeysAreListedAsGivenAndEachChangeHasANewRevision(t *testing.T) {
	keyForms().run(t, func(t *testing.T, here, there keys.Store) {
		all := keys.Key{Hash: keys.Hash{9}, CreatedAt: 7, Terms: keys.Terms{
			Name: `Zoë "ci"`, ExpiresAt: 99_999_999_999, Roles: []string{"a", "b"}, Org: "acme",
		}}
		none := keys.Key{Hash: keys.Hash{1}, Disabled: true, Terms: keys.Terms{Toolsets: []string{}}}
		some := keys.Key{Hash: keys.Hash{5}, Terms: keys.Terms{Toolsets: []string{"git"}}}
		seen := map[int64]bool{must(there.Revision(t.Context())): true}
		changed := func(err error, want ...keys.Key) {
			t.Helper()
			equal(t, err, nil)
			equal(t, must(there.List(t.Context())), want)
			revision := must(there.Revision(t.Context()))
			equal(t, seen[revision], false)
			equal(t, must(here.Revision(t.Context())), revision)
			seen[revision] = true
		}
		equal(t, here.Disable(t.Context(), all.Hash), nil)
		equal(t, here.Delete(t.Context(), all.Hash), nil)
		changed(here.Add(t.Context(), all), all)
		changed(here.Add(t.Context(), none), all, none)
		changed(here.Add(t.Context(), some), all, none, some)
		changed(here.Delete(t.Context(), none.Hash), all, some)
		all.Disabled = true
		changed(here.Disable(t.Context(), all.Hash), all, some)
	})
}

func TestAFingerprintIsNeverUsedTwice(t *testing.T) {
	keyForms().run(t, func(t *testing.T, here, there keys.Store) {
		first, twin := keys.Key{Hash: keys.Hash{1, 2, 3, 4, 5}}, keys.Key{Hash: keys.Hash{1, 2, 3, 4, 6}}
		equal(t, winners(10, here, there, func(s keys.Store) bool { return s.Add(t.Context(), first) == nil }), 1)
		equal(t, there.Add(t.Context(), twin), keys.ErrTaken)
		equal(t, here.Delete(t.Context(), first.Hash), nil)
		equal(t, there.Add(t.Context(), twin), keys.ErrTaken)
		equal(t, there.Add(t.Context(), first), keys.ErrTaken)
	})
}

func TestAKeyDisabledHereFailsThereAfterTheLag(t *testing.T) {
	keyForms().run(t, func(t *testing.T, here, there keys.Store) {
		maker, checker := newRing(t, here), newRing(t, there)
		secret, _, err := maker.Create(t.Context(), &config.Settings{}, keys.Terms{Name: "ci"})
		equal(t, err, nil)
		time.Sleep(watch.Lag) // the promise under test
		must(checker.Verify(t.Context(), secret))
		must(maker.Disable(t.Context(), secret))
		time.Sleep(watch.Lag)
		_, err = checker.Verify(t.Context(), secret)
		equal(t, fault.Is(err, fault.Forbidden), true)
	})
}

// SQLite's bound is tested in its own package, which can fill it without a sync for each key.
func TestTheNumberOfKeysInRedisIsBounded(t *testing.T) {
	t.Parallel()
	store, last := startRedis(t).node().Keys(), keys.Key{Hash: keys.Hash{255}}
	for i := range keys.MaxKeys {
		equal(t, store.Add(t.Context(), keys.Key{Hash: keys.Hash{byte(i >> 8), byte(i)}}), nil)
	}
	equal(t, store.Add(t.Context(), last), keys.ErrFull)
	equal(t, store.Delete(t.Context(), keys.Hash{}), nil)
	equal(t, store.Add(t.Context(), last), nil)
}

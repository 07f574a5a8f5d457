package redis_test

import (
	"testing"
	"time"

	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/storage/redis"
	"mcpbridge/bridge/storage/sqlite"
)

func tableForms() forms[storage.Table] {
	const limit = 3
	return forms[storage.Table]{
		"memory": inMemory(func() storage.Table { return storage.InMemory("t", limit) }),
		"SQLite": onSQLite(func(db *sqlite.DB) storage.Table { return db.Tables("t", limit) }),
		"Redis":  onRedis(func(c *redis.Cluster) storage.Table { return c.Tables("t", limit) }),
	}
}

func fill(t *testing.T, table storage.Table, ttl time.Duration, names ...string) {
	t.Helper()
	for _, name := range names {
		equal(t, must(table.Add(t.Context(), name, []byte(name), ttl)), []byte(nil))
	}
}

// held returns those of the one-letter keys that have a value.
func held(t *testing.T, table storage.Table) (names string) {
	for _, name := range "abcdef" {
		names += string(must(table.Get(t.Context(), string(name))))
	}
	return names
}

func TestTheFirstValueStaysUntilItIsTaken(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		for key, value := range map[string][]byte{"plain": []byte("one"), "\x00\xff *\r\n": {0, 255, '\n'}, "": {}} {
			equal(t, must(here.Add(t.Context(), key, value, time.Hour)), []byte(nil))
			equal(t, must(there.Add(t.Context(), key, []byte("other"), time.Hour)), value)
			equal(t, must(there.Get(t.Context(), key)), value)
			equal(t, must(there.Take(t.Context(), key)), value)
			equal(t, must(here.Take(t.Context(), key)), []byte(nil))
			equal(t, must(here.Get(t.Context(), key)), []byte(nil))
		}
	})
}

func TestSetReplacesValuesAndKeepsTheLimit(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		fill(t, here, time.Hour, "a", "b")
		equal(t, here.Set(t.Context(), []string{"b", "c", "d"}, []byte("x"), time.Hour), nil)
		equal(t, here.Set(t.Context(), nil, []byte("y"), time.Hour), nil)
		equal(t, held(t, there), "xxx")
	})
}

func TestOneOfManyAddsAndOneOfManyTakesWins(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		adds := func(s storage.Table) bool { return must(s.Add(t.Context(), "a", []byte("a"), time.Hour)) == nil }
		equal(t, winners(20, here, there, adds), 1)
		equal(t, winners(20, here, there, func(s storage.Table) bool { return must(s.Take(t.Context(), "a")) != nil }), 1)
	})
}

func TestAFullTableDropsWhatWasAddedOrRenewedLongestAgo(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		fill(t, here, time.Hour, "c", "b", "a")
		equal(t, there.Renew(t.Context(), "c", time.Minute), nil)
		fill(t, there, time.Hour, "d")
		equal(t, held(t, here), "acd")
		must(here.Take(t.Context(), "d"))
		fill(t, here, time.Hour, "e")
		equal(t, held(t, there), "ace")
		fill(t, here, time.Hour, "f")
		equal(t, held(t, there), "cef")
	})
}

func TestAValueExpiresForGoodAndGivesUpItsPlace(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		fill(t, here, time.Hour, "a", "b")
		fill(t, here, 20*time.Millisecond, "c")
		equal(t, there.Renew(t.Context(), "b", 20*time.Millisecond), nil)
		eventually(t, "two values expire", func() bool { return held(t, there) == "a" })
		equal(t, there.Renew(t.Context(), "b", time.Hour), nil)
		fill(t, there, time.Hour, "c", "d")
		equal(t, held(t, here), "acd")
	})
}

func TestARenewedValueOutlivesItsFirstLife(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		fill(t, here, time.Second, "a", "b")
		equal(t, there.Renew(t.Context(), "a", time.Hour), nil)
		eventually(t, "only the renewed value is left", func() bool { return held(t, there) == "a" })
	})
}

func TestTablesAndClustersAreApart(t *testing.T) {
	forms[storage.Table]{
		"memory": func(*testing.T) (storage.Table, storage.Table) {
			return storage.InMemory("x", 1), storage.InMemory("y", 1)
		},
		"SQLite": func(t *testing.T) (storage.Table, storage.Table) {
			db := openSQLite(t, t.TempDir())
			return db.Tables("x", 1), db.Tables("y", 1)
		},
		"Redis": func(t *testing.T) (storage.Table, storage.Table) {
			node := startRedis(t).node()
			return node.Tables("x", 1), node.Tables("y", 1)
		},
		"Redis prefixes": func(t *testing.T) (storage.Table, storage.Table) {
			server := startRedis(t)
			return server.nodeOf("x:").Tables("t", 1), server.nodeOf("y:").Tables("t", 1)
		},
	}.run(t, func(t *testing.T, one, other storage.Table) {
		fill(t, one, time.Hour, "a")
		fill(t, other, time.Hour, "a", "b")
		equal(t, held(t, one)+" "+held(t, other), "a b")
	})
}

func TestAGreedyOwnerPushesOutOnlyItsOwnValues(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		fill(t, here.Of("modest"), time.Hour, "a")
		equal(t, there.Renew(t.Context(), "a", time.Hour), nil)
		fill(t, there.Of("greedy"), time.Hour, "b", "c", "d", "e", "f")
		equal(t, held(t, here), "aef")
	})
}

func TestSwapChangesOrRemovesOnlyTheValueThatItNames(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		fill(t, here, time.Hour, "a", "b")
		equal(t, must(there.Swap(t.Context(), "a", []byte("other"), nil, time.Hour)), false)
		equal(t, must(there.Swap(t.Context(), "c", []byte(""), []byte("c"), time.Hour)), false)
		swaps := func(s storage.Table) bool { return must(s.Swap(t.Context(), "a", []byte("a"), []byte("x"), time.Hour)) }
		equal(t, winners(20, here, there, swaps), 1)
		equal(t, must(there.Swap(t.Context(), "b", []byte("b"), nil, time.Hour)), true)
		equal(t, held(t, here), "x")
	})
}

func TestClearRemovesOneOwnersValuesAndFreesTheirPlaces(t *testing.T) {
	tableForms().run(t, func(t *testing.T, here, there storage.Table) {
		fill(t, here.Of("bob"), time.Hour, "a")
		fill(t, here.Of("ann"), time.Hour, "b", "c")
		equal(t, must(there.Swap(t.Context(), "b", []byte("b"), []byte("b"), time.Hour)), true)
		equal(t, there.Of("ann").Clear(t.Context()), nil)
		equal(t, there.Of("eve").Clear(t.Context()), nil)
		equal(t, held(t, here), "a")
		fill(t, here.Of("bob"), time.Hour, "d", "e")
		equal(t, held(t, there), "ade")
	})
}

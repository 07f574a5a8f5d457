package redis_test

import (
	"context"
	"testing"
	"time"

	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/rules"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/storage/redis"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/sse"
)

func errorOf[T any](_ T, err error) error { return err }

// noCalls is the Keeper of a node that runs no calls.
type noCalls struct{}

func (noCalls) FailOrphans(context.Context, string) error { return nil }
func (noCalls) RetryUnsaved(context.Context, bool)        {}

func joined(t *testing.T, server *redisServer) *redis.Cluster {
	node := server.node()
	equal(t, node.Join(t.Context(), redis.Address{URL: "http://127.0.0.1:1"}, noCalls{}), nil)
	return node
}

func TestEveryStoreFailsClosedWhileRedisIsDownAndThenRecovers(t *testing.T) {
	t.Parallel()
	server, ctx := startRedis(t), t.Context()
	node := joined(t, server)
	table, keyStore, archive, events := node.Tables("t", 9), node.Keys(), node.Archive(), node.Events(sse.DefaultLimits())
	useAll := func(round byte) map[string]error {
		return map[string]error{
			"table Add": errorOf(table.Add(ctx, "a", nil, time.Hour)), "table Get": errorOf(table.Get(ctx, "a")),
			"table Renew": table.Renew(ctx, "a", time.Hour), "table Take": errorOf(table.Take(ctx, "a")),
			"keys Add":      keyStore.Add(ctx, keys.Key{Hash: keys.Hash{round}}),
			"keys List":     errorOf(keyStore.List(ctx)),
			"keys Revision": errorOf(keyStore.Revision(ctx)),
			"keys Disable":  keyStore.Disable(ctx, keys.Hash{round}), "keys Delete": keyStore.Delete(ctx, keys.Hash{round}),
			"limiter":         errorOf(node.Limiter().Take(ctx, []rules.Limit{limit("global", "", 9, time.Hour)})),
			"archive Save":    archive.Save(ctx, record("n.1", "ann", 1, jobs.Running), time.Hour),
			"archive Load":    errorOf(archive.Load(ctx, "n.1")),
			"archive List":    errorOf(archive.List(ctx, "ann")),
			"archive Running": errorOf(archive.Running(ctx, "n")),
			"archive Delete":  archive.Delete(ctx, "ann", "n.1"),
			"events":          errorOf(events.Attach(ctx, &sse.Reader{Key: stream()})), "secret": errorOf(node.Secret(ctx, "s")),
		}
	}
	wantAll := func(round byte, down bool) {
		t.Helper()
		for name, err := range useAll(round) {
			if (err != nil) != down || down && !fault.Is(err, fault.ServerUnavailable) {
				t.Errorf("round %d: %s gave %v", round, name, err)
			}
		}
	}
	wantAll(1, false)
	secret := must(node.Secret(ctx, "s"))
	server.stop()
	wantAll(2, true)
	eventually(t, "the outage is noticed", func() bool { return !node.Up() })
	server.start()
	eventually(t, "Redis is back", node.Up)
	wantAll(3, false)
	equal(t, must(server.node().Secret(ctx, "s")), secret)
}

func TestAReaderGetsAGapAfterARestartAndReadsOn(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	node := joined(t, server)
	here, there := node.Events(sse.DefaultLimits()), joined(t, server).Events(sse.DefaultLimits())
	cursor := attach(t, there, "")
	add(here, "before")
	equal(t, follow(t, cursor, 1), []string{"before"})
	lastID := cursor.Position()
	server.stop()
	add(here, "lost")
	eventually(t, "the outage is noticed", func() bool { return !node.Up() })
	server.start()
	eventually(t, "Redis is back", node.Up)
	add(here, "after")
	events := follow(t, cursor, 1)
	for events[len(events)-1] == "gap" { // the reader and the writer may each know of a loss
		events = append(events, follow(t, cursor, 1)...)
	}
	equal(t, []string{events[0], events[len(events)-1]}, []string{"gap", "after"})
	equal(t, visit(t, here, lastID)[:4], "gap ")
}

func TestKeysThatRedisLostAreNoLongerTrusted(t *testing.T) {
	t.Parallel()
	server, ctx := startRedis(t), t.Context()
	store := server.node().Keys()
	ring, empty := newRing(t, store), must(store.Revision(ctx))
	secret, _, err := ring.Create(ctx, &config.Settings{}, keys.Terms{Name: "ci"})
	equal(t, err, nil)
	must(ring.Verify(ctx, secret))
	before := must(store.Revision(ctx))
	server.stop()
	eventually(t, "keys fail closed", func() bool { return fault.Is(errorOf(ring.Verify(ctx, secret)), fault.ServerUnavailable) })
	server.start()
	fresh := server.node().Keys()
	equal(t, must(fresh.Revision(ctx)) == empty, false)
	equal(t, fresh.Add(ctx, keys.Key{}), nil) // as many writes as before the restart
	equal(t, must(fresh.Revision(ctx)) == before, false)
	eventually(t, "the lost key is refused", func() bool { return fault.Is(errorOf(ring.Verify(ctx, secret)), fault.Forbidden) })
}

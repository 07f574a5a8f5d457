package redis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/storage"
)

func (r *redisServer) client() *goredis.Client {
	client := goredis.NewClient(&goredis.Options{Addr: "127.0.0.1:" + r.port})
	r.t.Cleanup(func() { _ = client.Close() })
	return client
}

// overfill leaves Redis over its limit under volatile-lru, with all evicted that can be.
func (r *redisServer) overfill() {
	client, ctx := r.client(), r.t.Context()
	equal(r.t, client.ConfigSet(ctx, "maxmemory-policy", "volatile-lru").Err(), nil)
	equal(r.t, client.ConfigSet(ctx, "maxmemory", "1").Err(), nil)
	eventually(r.t, "Redis refuses writes", func() bool { return client.Set(ctx, "more", "", 0).Err() != nil })
}

// keysOf lists the keys that match a pattern and are evictable, or are not.
func (r *redisServer) keysOf(pattern string, evictable bool) (found []string) {
	client := r.client()
	defer func() { _ = client.Close() }()
	for _, key := range must(client.Keys(r.t.Context(), pattern).Result()) {
		if (client.PTTL(r.t.Context(), key).Val() > 0) == evictable {
			found = append(found, key)
		}
	}
	return found
}

func TestAFullRedisEvictsNoValueAndNoRunningCall(t *testing.T) {
	t.Parallel()
	server, ctx := startRedis(t), t.Context()
	table, archive := server.node().Tables("t", 9).Of("ann"), server.node().Archive()
	fill(t, table, time.Hour, "a", "b", "c")
	equal(t, table.Set(ctx, []string{"d"}, []byte("d"), time.Hour), nil)
	equal(t, table.Renew(ctx, "b", time.Hour), nil)
	equal(t, must(table.Swap(ctx, "c", []byte("c"), []byte("C"), time.Hour)), true)
	equal(t, archive.Save(ctx, record("n.1", "ann", 1, jobs.Running), time.Hour), nil)
	equal(t, archive.Save(ctx, record("n.2", "ann", 2, jobs.Running), time.Hour), nil)
	equal(t, archive.Save(ctx, record("n.2", "ann", 2, jobs.Completed), time.Hour), nil)
	equal(t, server.keysOf("*", true), []string{"test:call:n.2"})
	server.overfill()
	equal(t, held(t, table), "abCd")
	equal(t, idsOf(archive.Running(ctx, "n"))+idsOf(archive.List(ctx, "ann")), "n.1 n.1 ")
}

func TestAFullRedisStillLetsAccessEnd(t *testing.T) {
	t.Parallel()
	server, ctx := startRedis(t), t.Context()
	node, key := server.node(), keys.Key{Hash: keys.HashOf("mcp_a")}
	table, deletions := node.Tables("t", 9).Of("ann"), node.Tables(storage.UserDeletions, 9)
	fill(t, table, time.Hour, "a", "b")
	equal(t, node.Keys().Add(ctx, key), nil)
	equal(t, node.Archive().Save(ctx, record("n.1", "ann", 1, jobs.Running), time.Hour), nil)
	server.overfill()

	equal(t, errorOf(table.Add(ctx, "c", nil, time.Hour)) != nil, true)
	equal(t, table.Set(ctx, []string{"c"}, nil, time.Hour) != nil, true)
	equal(t, node.Keys().Disable(ctx, key.Hash), nil)
	equal(t, must(node.Keys().List(ctx))[0].Disabled, true)
	equal(t, node.Keys().Delete(ctx, key.Hash), nil)
	fill(t, deletions, time.Hour, "a")
	equal(t, deletions.Set(ctx, []string{"b"}, []byte("b"), time.Hour), nil)
	equal(t, must(deletions.Swap(ctx, "a", []byte("a"), []byte("A"), time.Hour)), true)
	must(node.Secret(ctx, "accounts"))
	equal(t, must(table.Take(ctx, "a")), []byte("a"))
	equal(t, table.Clear(ctx), nil)
	equal(t, node.Archive().Erase(ctx, "ann"), nil)
	equal(t, held(t, deletions)+held(t, table), "Ab")
	equal(t, server.keysOf("*call*", false), []string(nil))
}

func TestWhatExpiresLeavesRedisThoughNobodyUsesItsTable(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	writer := server.node()
	for n := range 250 {
		fill(t, writer.Tables("t", 1000).Of(fmt.Sprint(n%7)), 50*time.Millisecond, fmt.Sprint(n))
	}
	equal(t, writer.Archive().Save(t.Context(), record("n.1", "ann", 1, jobs.Running), 50*time.Millisecond), nil)
	writer.Close()
	server.node()
	eventually(t, "Redis is empty", func() bool { return server.keysOf("*", false) == nil })
}

func TestEraseFindsMoreRecordsThanAListShows(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	archive := server.node().Archive()
	for n := range 10*jobs.MaxListed + 5 {
		equal(t, archive.Save(t.Context(), record(fmt.Sprint("n.", n), "ann", int64(n), jobs.Completed), time.Hour), nil)
	}
	equal(t, archive.Erase(t.Context(), "ann"), nil)
	equal(t, must(server.client().Keys(t.Context(), "*").Result()), []string{})
}

// storeAsReleased writes a value as 0.1.0 did, or with an owner as 0.2.0 did. Every key has a TTL.
func storeAsReleased(t *testing.T, client *goredis.Client, prefix, key, owner string, age int, ttl time.Duration) {
	table := prefix + `table:"t"`
	value, batch, ctx := table+":value:"+key, client.TxPipeline(), t.Context()
	batch.Set(ctx, value, key, ttl)
	batch.ZAdd(ctx, table+":ages", goredis.Z{Score: float64(age), Member: value})
	batch.ZAdd(ctx, table+":expiries", goredis.Z{Score: float64(time.Now().Add(ttl).UnixMilli()), Member: value})
	if owner != "" {
		digest := storage.Key(owner)[:16]
		member := fmt.Sprintf("%s%016d%s", digest, age, value)
		batch.ZAdd(ctx, table+":owned", goredis.Z{Member: member})
		batch.ZIncrBy(ctx, table+":owners", 1, digest)
		batch.HSet(ctx, table+":members", value, member)
	}
	for index := range strings.FieldsSeq("ages expiries owned owners members") {
		batch.Expire(ctx, table+":"+index, time.Hour)
	}
	must(batch.Exec(ctx))
}

func TestWhatTheReleasesStoredOpensWholeAndBecomesSafe(t *testing.T) {
	const prefix = "a[1]*:"
	for name, c := range map[string]struct{ owner, evicted, afterClear string }{
		"0.1.0":                       {afterClear: "bde"},
		"0.2.0":                       {owner: "ann", afterClear: "de"},
		"0.2.0 that has lost indexes": {owner: "ann", evicted: "ages expiries owned", afterClear: "de"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, ctx := startRedis(t), t.Context()
			client := server.client()
			storeAsReleased(t, client, prefix, "a", c.owner, 1, time.Hour)
			storeAsReleased(t, client, prefix, "b", c.owner, 2, time.Hour)
			storeAsReleased(t, client, prefix, "c", c.owner, 3, 3*time.Second)
			for index := range strings.FieldsSeq(c.evicted) {
				must(client.Del(ctx, prefix+`table:"t":`+index).Result())
			}
			must(client.TxPipelined(ctx, func(batch goredis.Pipeliner) error {
				batch.HSet(ctx, prefix+"call:n.1", "record", `{"ID":"n.1","Owner":"ann","Status":"running"}`, "result", "")
				batch.ZAdd(ctx, prefix+"calls:ann", goredis.Z{Member: "n.1"})
				batch.SAdd(ctx, prefix+"running:n", "n.1")
				for key := range strings.FieldsSeq("call:n.1 calls:ann running:n") {
					batch.Expire(ctx, prefix+key, time.Hour)
				}
				return batch.Set(ctx, `a1:table:"t":value:a`, "another cluster's", time.Hour).Err()
			}))

			node := server.nodeOf(prefix)
			table := node.Tables("t", 3)
			equal(t, held(t, table), "abc")
			eventually(t, "only the other cluster's key is evictable", func() bool { return len(server.keysOf("*", true)) == 1 })
			equal(t, server.keysOf("*", true), []string{`a1:table:"t":value:a`})
			server.overfill()
			equal(t, idsOf(node.Archive().Running(ctx, "n"))+idsOf(node.Archive().List(ctx, "ann")), "n.1 n.1 ")
			eventually(t, "one value expires", func() bool { return held(t, table) == "ab" })
			equal(t, client.ConfigSet(ctx, "maxmemory", "0").Err(), nil)
			fill(t, table.Of("bob"), time.Hour, "d")
			fill(t, table.Of("eve"), time.Hour, "e")
			equal(t, len(held(t, table)), 3)
			equal(t, table.Of("ann").Clear(ctx), nil)
			equal(t, held(t, table), c.afterClear)
		})
	}
}

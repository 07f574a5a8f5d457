package redis

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/storage"
)

// table gives no key a TTL, since volatile-lru evicts those that have one. An index holds the expiries, and the sweeper acts on them.
type table struct {
	cluster *Cluster
	prefix  string
	limit   int
	owner   string
	// add and set are refused by a full Redis, except for the table of deletions.
	add, set *redis.Script
}

// Tables is the storage.Tables of a cluster.
func (c *Cluster) Tables(name string, limit int) storage.Table {
	t := c.tableAt(c.key("table:" + strconv.Quote(name)))
	t.limit, t.add, t.set = limit, addValue, setValues
	if name == storage.UserDeletions {
		t.add, t.set = addValueWhenFull, setValuesWhenFull
	}
	return t.Of("")
}

func (c *Cluster) tableAt(prefix string) table { return table{cluster: c, prefix: prefix} }

func (t table) Of(owner string) storage.Table {
	t.owner = storage.Key(owner)[:16]
	return t
}

func (t table) valueKey(key string) string { return t.prefix + ":value:" + key }

// run runs a script of tablescripts.go on the values of some keys. It returns nil only for no value, so an empty one still counts.
func (t table) run(ctx context.Context, script *redis.Script, keys []string, arguments ...any) ([]byte, error) {
	scriptKeys := []string{
		t.prefix + ":ages", t.prefix + ":expiries", t.prefix + ":owned", t.prefix + ":owners", t.prefix + ":members", t.cluster.tablesKey(),
	}
	for _, key := range keys {
		scriptKeys = append(scriptKeys, t.valueKey(key))
	}
	text, err := script.Run(ctx, t.cluster.redis, scriptKeys, arguments...).Text()
	if err != nil {
		return nil, unavailable(err)
	}
	return []byte(text), nil
}

// repeat runs a script that does a little at a time, until it gives no answer.
func (t table) repeat(ctx context.Context, script *redis.Script, arguments ...any) error {
	for {
		if more, err := t.run(ctx, script, nil, arguments...); more == nil {
			return err
		}
	}
}

func milliseconds(ttl time.Duration) int64 { return max(ttl.Milliseconds(), 1) }

func (t table) Add(ctx context.Context, key string, value []byte, ttl time.Duration) ([]byte, error) {
	return t.run(ctx, t.add, []string{key}, milliseconds(ttl), value, t.limit, t.owner)
}

func (t table) Set(ctx context.Context, keys []string, value []byte, ttl time.Duration) error {
	if len(keys) == 0 {
		return nil
	}
	_, err := t.run(ctx, t.set, keys, milliseconds(ttl), value, t.limit, t.owner)
	return err
}

func (t table) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	arguments := []any{milliseconds(ttl), old}
	if value != nil {
		arguments = append(arguments, value)
	}
	swapped, err := t.run(ctx, swapValue, []string{key}, arguments...)
	return swapped != nil, err
}

func (t table) Get(ctx context.Context, key string) ([]byte, error) {
	return t.run(ctx, getValue, []string{key})
}

func (t table) Take(ctx context.Context, key string) ([]byte, error) {
	return t.run(ctx, takeValue, []string{key})
}

func (t table) Renew(ctx context.Context, key string, ttl time.Duration) error {
	_, err := t.run(ctx, renewValue, []string{key}, milliseconds(ttl))
	return err
}

func (t table) Clear(ctx context.Context) error { return t.repeat(ctx, clearValues, t.owner) }

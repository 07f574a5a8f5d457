package redis

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

var (
	globSyntax = regexp.MustCompile(`[\\*?\[\]]`)

	// adoptIndex takes one of the archive's indexes. For a node's, it also takes what the keys of records start with.
	adoptIndex = redis.NewScript(evenWhenFull + deadlineLua + `
local function adopt(key)
  local ttl = redis.call('PTTL', key)
  if ttl >= 0 then hold(key, ttl) end
end
adopt(KEYS[2])
if ARGV[1] then
  for _, id in ipairs(redis.call('SMEMBERS', KEYS[2])) do adopt(ARGV[1] .. id) end
end
return false
`)
)

// adopt takes the TTLs off what releases up to 0.2.0 stored, and leaves it to the sweeper to expire them at the same times.
func (c *Cluster) adopt(ctx context.Context) error {
	pattern := globSyntax.ReplaceAllString(c.prefix, `\$0`) + "*"
	var cursor uint64
	for {
		keys, next, err := c.redis.Scan(ctx, cursor, pattern, 250).Result()
		if err == nil {
			err = c.adoptKeys(ctx, keys)
		}
		if err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

func (c *Cluster) adoptKeys(ctx context.Context, keys []string) error {
	archive, valuesByTable := c.Archive(), map[string][]string{}
	for _, key := range keys {
		var err error
		switch prefix, name, isValue := c.splitValueKey(key); {
		case isValue:
			valuesByTable[prefix] = append(valuesByTable[prefix], name)
		case strings.HasPrefix(key, archive.ownerKey("")):
			err = adoptIndex.Run(ctx, c.redis, []string{c.deadlinesKey(), key}).Err()
		case strings.HasPrefix(key, archive.nodeKey("")):
			err = adoptIndex.Run(ctx, c.redis, []string{c.deadlinesKey(), key}, archive.callKey("")).Err()
		}
		if unavailable(err) != nil {
			return err
		}
	}
	for prefix, names := range valuesByTable {
		if _, err := c.tableAt(prefix).run(ctx, adoptValues, names); err != nil {
			return err
		}
	}
	return nil
}

// splitValueKey is the inverse of table.valueKey.
func (c *Cluster) splitValueKey(key string) (prefix, name string, isValue bool) {
	rest, isTable := strings.CutPrefix(key, c.key("table:"))
	quoted, err := strconv.QuotedPrefix(rest)
	name, isValue = strings.CutPrefix(rest[len(quoted):], ":value:")
	return c.key("table:" + quoted), name, isTable && err == nil && isValue
}

package redis

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/wait"
)

const sweepEvery = time.Second

// tablesKey is the set of the tables that have values.
func (c *Cluster) tablesKey() string { return c.key("tables") }

// deadlinesKey is the sorted set of the other keys that must expire and must not be evicted.
func (c *Cluster) deadlinesKey() string { return c.key("deadlines") }

// deadlineLua is for scripts whose first key is deadlinesKey. hold stands in for PEXPIRE GT.
const deadlineLua = clockLua + `
local deadlines = KEYS[1]
local function hold(key, ttl)
  redis.call('PERSIST', key)
  redis.call('ZADD', deadlines, 'GT', now + ttl, key)
end
`

var sweepKeys = redis.NewScript(evenWhenFull + deadlineLua + `
local due = redis.call('ZRANGE', deadlines, '-inf', now, 'BYSCORE', 'LIMIT', 0, 100)
for _, key in ipairs(due) do
  if redis.call('PTTL', key) < 0 then redis.call('UNLINK', key) end
  redis.call('ZREM', deadlines, key)
end
return #due
`)

// keepSweeping removes what has expired, in Redis's place. The heartbeat reports an outage, and the next round makes up for it.
func (c *Cluster) keepSweeping(ctx context.Context) {
	for tick := time.Tick(sweepEvery); ctx.Err() == nil; {
		if c.mustAdopt.Swap(false) && c.adopt(ctx) != nil {
			c.mustAdopt.Store(true)
		}
		c.sweep(ctx)
		_ = wait.For(ctx, tick)
	}
}

func (c *Cluster) sweep(ctx context.Context) {
	for _, prefix := range c.redis.SMembers(ctx, c.tablesKey()).Val() {
		if c.tableAt(prefix).repeat(ctx, sweepValues) != nil {
			return
		}
	}
	for {
		if swept, _ := sweepKeys.Run(ctx, c.redis, []string{c.deadlinesKey()}).Int(); swept == 0 {
			return
		}
	}
}

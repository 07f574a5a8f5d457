package redis

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/storage"
)

// Each value is a Redis key that expires. To bound a table, sorted sets list its keys by age, by expiry, and by
// owner and age, and its owners by their number of keys. A hash gives each key's member in the third of these.
// The scripts take the value's key and those five, and then a life in milliseconds, the value, the limit and the owner's digest.
const (
	tableLua = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function disown(key)
  local member = redis.call('HGET', KEYS[6], key)
  if not member then return nil end
  local owner = string.sub(member, 1, 16)
  redis.call('HDEL', KEYS[6], key)
  redis.call('ZREM', KEYS[4], member)
  if tonumber(redis.call('ZINCRBY', KEYS[5], -1, owner)) <= 0 then redis.call('ZREM', KEYS[5], owner) end
  return owner
end
local function unlist(key) redis.call('ZREM', KEYS[2], key); redis.call('ZREM', KEYS[3], key); disown(key) end
local function list(owner)
  owner = disown(KEYS[1]) or owner
  local age = (redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2] or 0) + 1
  redis.call('ZADD', KEYS[2], age, KEYS[1])
  redis.call('ZADD', KEYS[3], now + ARGV[1], KEYS[1])
  if owner then
    local member = owner .. string.format('%016.0f', age) .. KEYS[1]
    redis.call('ZADD', KEYS[4], 0, member)
    redis.call('ZINCRBY', KEYS[5], 1, owner)
    redis.call('HSET', KEYS[6], KEYS[1], member)
  end
  for i = 2, 6 do
    if redis.call('PTTL', KEYS[i]) < tonumber(ARGV[1]) then redis.call('PEXPIRE', KEYS[i], ARGV[1]) end
  end
end
local function oldest()
  local largest = redis.call('ZRANGE', KEYS[5], -1, -1, 'WITHSCORES')
  if not largest[1] or tonumber(largest[2]) < 2 then return redis.call('ZRANGE', KEYS[2], 0, 0)[1] end
  return string.sub(redis.call('ZRANGE', KEYS[4], '[' .. largest[1], '+', 'BYLEX', 'LIMIT', 0, 1)[1], 33)
end
`
	// A script holds up all of Redis, so it clears only a few expired keys at a time.
	addValueLua = tableLua + `
local existing = redis.call('SET', KEYS[1], ARGV[2], 'NX', 'GET', 'PX', ARGV[1])
if existing then return existing end
for _, key in ipairs(redis.call('ZRANGE', KEYS[3], '-inf', now - 1, 'BYSCORE', 'LIMIT', 0, 100)) do unlist(key) end
disown(KEYS[1])
list(ARGV[4])
if redis.call('ZCARD', KEYS[2]) > tonumber(ARGV[3]) then
  local dropped = oldest()
  unlist(dropped)
  redis.call('UNLINK', dropped)
end
return false
`
	// This one takes a life, the old value and, unless it is to be removed, the new one.
	swapValueLua = tableLua + `
if redis.call('GET', KEYS[1]) ~= ARGV[2] then return false end
if ARGV[3] then redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[1]); list() else redis.call('DEL', KEYS[1]); unlist(KEYS[1]) end
return 'swapped'
`
	takeValueLua = tableLua + `
unlist(KEYS[1])
return redis.call('GETDEL', KEYS[1])
`
	// This one takes the owner's digest, and answers while there may be more.
	clearValuesLua = tableLua + `
local members = redis.call('ZRANGE', KEYS[4], '[' .. ARGV[1], '(' .. ARGV[1] .. ':', 'BYLEX', 'LIMIT', 0, 100)
for _, member in ipairs(members) do
  redis.call('UNLINK', string.sub(member, 33))
  unlist(string.sub(member, 33))
  redis.call('ZREM', KEYS[4], member)
end
return #members > 0 and 'more'
`
	renewValueLua = tableLua + `
if redis.call('PEXPIRE', KEYS[1], ARGV[1]) == 1 then list() end
return false
`
)

type table struct {
	redis                  *redis.Client
	prefix                 string
	limit                  int
	owner                  string
	add, swap, take, renew *redis.Script
}

// Tables is the storage.Tables of a cluster.
func (c *Cluster) Tables(name string, limit int) storage.Table {
	return table{
		redis: c.redis, prefix: c.key("table:" + strconv.Quote(name)), limit: limit,
		add: redis.NewScript(addValueLua), swap: redis.NewScript(swapValueLua),
		take: redis.NewScript(takeValueLua), renew: redis.NewScript(renewValueLua),
	}.Of("")
}

func (t table) Of(owner string) storage.Table {
	t.owner = storage.Key(owner)[:16]
	return t
}

func (t table) Swap(ctx context.Context, key string, old, value []byte, life time.Duration) (bool, error) {
	arguments := []any{max(life.Milliseconds(), 1), old}
	if value != nil {
		arguments = append(arguments, value)
	}
	swapped, err := t.run(ctx, t.swap, key, arguments...)
	return swapped != nil, err
}

func (t table) valueKey(key string) string { return t.prefix + ":value:" + key }

func (t table) run(ctx context.Context, script *redis.Script, key string, arguments ...any) ([]byte, error) {
	return valueOf(script.Run(ctx, t.redis, t.scriptKeys(key), arguments...).Text())
}

func (t table) scriptKeys(key string) []string {
	return []string{
		t.valueKey(key), t.prefix + ":ages", t.prefix + ":expiries", t.prefix + ":owned", t.prefix + ":owners", t.prefix + ":members",
	}
}

func (t table) Set(ctx context.Context, keys []string, value []byte, life time.Duration) error {
	if len(keys) == 0 {
		return nil
	}
	batch := t.redis.TxPipeline()
	batch.ScriptLoad(ctx, addValueLua) // a batch cannot fall back from a script's digest to its text
	for _, key := range keys {
		batch.Del(ctx, t.valueKey(key))
		t.add.EvalSha(ctx, batch, t.scriptKeys(key), max(life.Milliseconds(), 1), value, t.limit, t.owner)
	}
	_, err := batch.Exec(ctx)
	return unavailable(err)
}

func (t table) Add(ctx context.Context, key string, value []byte, life time.Duration) ([]byte, error) {
	return t.run(ctx, t.add, key, max(life.Milliseconds(), 1), value, t.limit, t.owner)
}

func (t table) Get(ctx context.Context, key string) ([]byte, error) {
	return valueOf(t.redis.Get(ctx, t.valueKey(key)).Result())
}

func (t table) Take(ctx context.Context, key string) ([]byte, error) { return t.run(ctx, t.take, key) }

func (t table) Renew(ctx context.Context, key string, life time.Duration) error {
	_, err := t.run(ctx, t.renew, key, max(life.Milliseconds(), 1))
	return err
}

func (t table) Clear(ctx context.Context) error {
	for {
		more, err := t.run(ctx, redis.NewScript(clearValuesLua), "", t.owner)
		if more == nil {
			return err
		}
	}
}

// valueOf returns nil only when there is no value, so an empty one still counts as there.
func valueOf(text string, err error) ([]byte, error) {
	if err != nil {
		return nil, unavailable(err)
	}
	return []byte(text), nil
}

package redis

import "github.com/redis/go-redis/v9"

// The first line of a script says whether a full Redis runs it.
const (
	needsRoom    = "#!lua\n"
	evenWhenFull = "#!lua flags=allow-oom\n"
	readOnly     = "#!lua flags=no-writes\n"
)

const clockLua = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`

// Each value is a Redis key. Sorted sets list a table's keys by age, by expiry, and by owner and age, and its owners by
// their number of keys. A hash gives each key's member in the third of these. The scripts take those five, the set of
// all tables, and then the values' keys. A script holds up all of Redis, so it drops only a few keys at a time.
const tableLua = clockLua + `
local ages, expiries, owned, owners, members, tables, first = unpack(KEYS, 1, 7)
local name = string.sub(ages, 1, -#':ages' - 1)

local function read(key)
  -- A value of an earlier release has a TTL until it is adopted, and Redis may have evicted its index.
  if tonumber(redis.call('ZSCORE', expiries, key) or 0) <= now and redis.call('PTTL', key) < 0 then return false end
  return redis.call('GET', key)
end
local function disown(key)
  local member = redis.call('HGET', members, key)
  if not member then return nil end
  local owner = string.sub(member, 1, 16)
  redis.call('HDEL', members, key)
  redis.call('ZREM', owned, member)
  if tonumber(redis.call('ZINCRBY', owners, -1, owner)) <= 0 then redis.call('ZREM', owners, owner) end
  return owner
end
local function drop(key)
  redis.call('UNLINK', key)
  redis.call('ZREM', ages, key)
  redis.call('ZREM', expiries, key)
  disown(key)
end
local function dropExpired()
  local expired = redis.call('ZRANGE', expiries, '-inf', now, 'BYSCORE', 'LIMIT', 0, 100)
  for _, key in ipairs(expired) do drop(key) end
  return #expired
end
local function expire(key, ttl)
  redis.call('PERSIST', key)
  redis.call('ZADD', expiries, now + ttl, key)
  redis.call('SADD', tables, name)
end
local function list(key, owner)
  local age = (redis.call('ZRANGE', ages, -1, -1, 'WITHSCORES')[2] or 0) + 1
  redis.call('ZADD', ages, age, key)
  if owner then
    local member = owner .. string.format('%016.0f', age) .. key
    redis.call('ZADD', owned, 0, member)
    redis.call('ZINCRBY', owners, 1, owner)
    redis.call('HSET', members, key, member)
  end
end
local function ownedBy(owner, count)
  return redis.call('ZRANGE', owned, '[' .. owner, '(' .. owner .. ':', 'BYLEX', 'LIMIT', 0, count)
end
local function oldest()
  local largest = redis.call('ZRANGE', owners, -1, -1, 'WITHSCORES')
  local member = largest[1] and tonumber(largest[2]) > 1 and ownedBy(largest[1], 1)[1]
  return member and string.sub(member, 33) or redis.call('ZRANGE', ages, 0, 0)[1]
end
local function put(key, ttl, value, limit, owner)
  dropExpired()
  redis.call('SET', key, value)
  expire(key, ttl)
  disown(key)
  list(key, owner)
  if redis.call('ZCARD', ages) > tonumber(limit) then drop(oldest()) end
end
local function holdIndexes()
  for i = 1, 5 do redis.call('PERSIST', KEYS[i]) end
end
`

// These two take a TTL in milliseconds, the value, the limit and the owner's digest.
const (
	addValueLua = tableLua + `
local existing = read(first)
if not existing then put(first, unpack(ARGV)) end
return existing
`
	setValuesLua = tableLua + `
for i = 7, #KEYS do put(KEYS[i], unpack(ARGV)) end
return false
`
)

var (
	addValue, addValueWhenFull   = redis.NewScript(needsRoom + addValueLua), redis.NewScript(evenWhenFull + addValueLua)
	setValues, setValuesWhenFull = redis.NewScript(needsRoom + setValuesLua), redis.NewScript(evenWhenFull + setValuesLua)

	getValue = redis.NewScript(readOnly + tableLua + `return read(first)`)

	// swapValue takes a TTL, the old value and, unless it is to be removed, the new one.
	swapValue = redis.NewScript(evenWhenFull + tableLua + `
if read(first) ~= ARGV[2] then return false end
if ARGV[3] then
  redis.call('SET', first, ARGV[3])
  expire(first, ARGV[1])
  list(first, disown(first))
else
  drop(first)
end
return 'swapped'
`)
	takeValue = redis.NewScript(evenWhenFull + tableLua + `
local value = read(first)
drop(first)
return value
`)
	renewValue = redis.NewScript(evenWhenFull + tableLua + `
if read(first) then
  expire(first, ARGV[1])
  list(first, disown(first))
end
return false
`)
	// clearValues takes the owner's digest. It and sweepValues answer while there may be more to do.
	clearValues = redis.NewScript(evenWhenFull + tableLua + `
local found = ownedBy(ARGV[1], 100)
for _, member in ipairs(found) do
  drop(string.sub(member, 33))
  redis.call('ZREM', owned, member)
end
return #found > 0 and 'more'
`)
	// During an upgrade, a node of an earlier release gives the indexes a TTL, which would end the newer values with them.
	sweepValues = redis.NewScript(evenWhenFull + tableLua + `
holdIndexes()
if dropExpired() > 0 then return 'more' end
if redis.call('EXISTS', expiries) == 0 then redis.call('SREM', tables, name) end
return false
`)
	// adoptValues moves the values' TTLs into the index, and lists again those whose entries Redis has evicted.
	adoptValues = redis.NewScript(evenWhenFull + tableLua + `
holdIndexes()
for i = 7, #KEYS do
  local key = KEYS[i]
  local ttl = redis.call('PTTL', key)
  if ttl >= 0 then
    expire(key, ttl)
    local member = redis.call('HGET', members, key)
    local isListed = redis.call('ZSCORE', ages, key) and (not member or redis.call('ZSCORE', owned, member))
    if not isListed then list(key, disown(key)) end
  end
end
return false
`)
)

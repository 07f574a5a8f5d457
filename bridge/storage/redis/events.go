package redis

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/share"
	"mcpbridge/bridge/storage"
	"mcpbridge/sse"
)

// maxNotices bounds the events that wait for their turn after AddLater.
const maxNotices = 65_536

// Each stream is a Redis Stream whose entry ids count from 0-1, and a hash with its epoch and counters.
// A sorted set lists each owner's streams by when they expire, so that any node can remove them.
const (
	openStreamLua = `
if redis.call('HSETNX', KEYS[2], 'epoch', ARGV[1]) == 1 then redis.call('DEL', KEYS[1]) end
local function touch()
  local now = redis.call('TIME')[1] * 1000
  redis.call('ZREMRANGEBYSCORE', KEYS[3], '-inf', now - 1000)
  redis.call('ZADD', KEYS[3], now + ARGV[2], KEYS[1])
  for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ARGV[2]) end
end
`
	addEventLua = openStreamLua + `
local last = redis.call('HINCRBY', KEYS[2], 'last', 1)
redis.call('XADD', KEYS[1], '0-' .. last, 'e', ARGV[3])
local bytes, count = redis.call('HINCRBY', KEYS[2], 'bytes', #ARGV[3]), redis.call('XLEN', KEYS[1])
while count > 1 and (count > tonumber(ARGV[4]) or bytes > tonumber(ARGV[5])) do
  local oldest = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1]
  count = count - 1
  redis.call('XTRIM', KEYS[1], 'MAXLEN', count)
  bytes = redis.call('HINCRBY', KEYS[2], 'bytes', -#oldest[2][2])
end
touch()
redis.call('PUBLISH', ARGV[6], KEYS[1])
return bytes
`
	emptyStreamLua = `
if redis.call('UNLINK', KEYS[1]) == 1 then redis.call('HSET', KEYS[2], 'bytes', 0) end
return 0
`
)

// Events is the sse.Store of a cluster. One channel wakes the readers on every node.
type Events struct {
	cluster       *Cluster
	limits        sse.Limits
	add, read     *redis.Script
	rewind, empty *redis.Script
	budget        streamBudget
	notices       chan notice
	gaps          *gaps

	mu      sync.Mutex
	cursors map[string]map[*eventCursor]struct{}
}

type notice struct {
	key   sse.Key
	event []byte
}

// Events returns the cluster's event streams.
func (c *Cluster) Events(limits sse.Limits) *Events {
	e := &Events{
		cluster: c, limits: limits, gaps: newGaps(),
		add: redis.NewScript(addEventLua), read: redis.NewScript(readEventsLua),
		rewind: redis.NewScript(rewindLua), empty: redis.NewScript(emptyStreamLua),
		budget:  streamBudget{limits: limits, nodes: map[sse.Key]*share.Node[sse.Key]{}},
		notices: make(chan notice, maxNotices),
		cursors: map[string]map[*eventCursor]struct{}{},
	}
	c.running.Go(e.wakeReaders)
	c.running.Go(e.catchUp)
	return e
}

func (e *Events) keys(key sse.Key) []string {
	digest := sha256.Sum256([]byte(key.Owner + "\x00" + key.ID))
	name := e.cluster.key("events:" + hex.EncodeToString(digest[:16]))
	return []string{name, name + ":state", e.ownerKey(key.Owner)}
}

func (e *Events) ownerKey(owner string) string {
	return e.cluster.key("streams:" + storage.Key(owner)[:32])
}

// arguments are those that every script starts with: an epoch in case the stream is new, and its TTL.
func (e *Events) arguments(more ...any) []any {
	return append([]any{strconv.FormatUint(rand.Uint64()>>24, 36), e.limits.Linger.Milliseconds()}, more...)
}

// Add implements sse.Store. An event that Redis does not take becomes a gap once it is back.
func (e *Events) Add(key sse.Key, event []byte) {
	if e.addOwedGap(key) {
		e.append(key, event)
	}
}

// addOwedGap reports whether the stream can take events. If not, it is owed a gap.
func (e *Events) addOwedGap(key sse.Key) bool {
	if !e.gaps.claim(key) {
		return true
	}
	defer e.gaps.release(key)
	return e.append(key, sse.Gap())
}

// AddLater implements sse.Store.
func (e *Events) AddLater(key sse.Key, event []byte) {
	select {
	case e.notices <- notice{key, event}:
	default:
		e.gaps.owe(key)
	}
}

// append reports whether Redis took the event. If not, the stream is owed a gap.
func (e *Events) append(key sse.Key, event []byte) bool {
	if !e.cluster.Up() {
		e.gaps.owe(key)
		return false
	}
	arguments := e.arguments(event, e.limits.Events, e.limits.Bytes, e.cluster.key("events"))
	bytes, err := e.add.Run(context.Background(), e.cluster.redis, e.keys(key), arguments...).Int()
	if err != nil {
		e.gaps.owe(key)
	}
	for _, surplus := range e.budget.note(key, bytes) {
		e.empty.Run(context.Background(), e.cluster.redis, e.keys(surplus)) // it expires in any case
	}
	return err == nil
}

// catchUp adds the notices that could not wait for Redis, and the gaps that an outage left.
func (e *Events) catchUp() {
	for tick := time.Tick(time.Second); ; {
		select {
		case queued := <-e.notices:
			e.Add(queued.key, queued.event)
		case <-tick:
			for _, key := range e.gaps.owedStreams() {
				e.addOwedGap(key)
			}
		case <-e.cluster.ctx.Done():
			return
		}
	}
}

func (e *Events) wakeReaders() {
	subscription := e.cluster.redis.Subscribe(e.cluster.ctx, e.cluster.key("events"))
	defer func() { _ = subscription.Close() }()
	for messages := subscription.ChannelWithSubscriptions(redis.WithChannelSize(4096)); ; {
		select {
		case received := <-messages:
			e.mu.Lock()
			if message, ok := received.(*redis.Message); ok {
				wakeAll(e.cursors[message.Payload])
			} else { // a reconnect, before which anything may have been missed
				for _, cursors := range e.cursors {
					wakeAll(cursors)
				}
			}
			e.mu.Unlock()
		case <-e.cluster.ctx.Done():
			return
		}
	}
}

func wakeAll(cursors map[*eventCursor]struct{}) {
	for cursor := range cursors {
		cursor.wake()
	}
}

// Forget implements sse.Store.
func (e *Events) Forget(owner string) {
	ctx := context.Background()
	for _, name := range e.cluster.redis.ZRange(ctx, e.ownerKey(owner), 0, -1).Val() {
		e.empty.Run(ctx, e.cluster.redis, []string{name, name + ":state"}) // it expires in any case
	}
}

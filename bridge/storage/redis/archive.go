package redis

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/wire/rawjson"
)

// archiveTimeout is longer than commandTimeout, since a record may hold a result of many MiB.
const archiveTimeout = 20 * time.Second

// Archive is the jobs.Archive of a cluster. A record is a hash, and is listed under its owner and, while it runs, its node.
type Archive struct{ cluster *Cluster }

// Archive returns the cluster's records of jobs.
func (c *Cluster) Archive() Archive { return Archive{c} }

func (a Archive) callKey(id string) string     { return a.cluster.key("call:" + id) }
func (a Archive) ownerKey(owner string) string { return a.cluster.key("calls:" + owner) }
func (a Archive) nodeKey(node string) string   { return a.cluster.key("running:" + node) }

// The scripts take deadlinesKey, the record, and the indexes of its owner and its node. Their first argument is its id.
const (
	// listRecordLua goes on with its TTL, its start, whether it runs, and what the keys of records start with.
	// Only a record that has ended may be evicted: without a running one, its idempotency key would pass for unused.
	listRecordLua = deadlineLua + `
local record, owned, running = unpack(KEYS, 2)
local id, ttl, began, isRunning, recordPrefix = unpack(ARGV)
for _, other in ipairs(redis.call('ZRANDMEMBER', owned, 2)) do
  if redis.call('EXISTS', recordPrefix .. other) == 0 then redis.call('ZREM', owned, other) end
end
redis.call('ZADD', owned, began, id)
hold(owned, ttl)
if isRunning == '1' then
  redis.call('SADD', running, id)
  hold(running, ttl)
  hold(record, ttl)
else
  redis.call('SREM', running, id)
  redis.call('ZREM', deadlines, record)
  redis.call('PEXPIRE', record, ttl)
end
return 0
`
	deleteRecordLua = evenWhenFull + `
redis.call('UNLINK', KEYS[2])
redis.call('ZREM', KEYS[3], ARGV[1])
redis.call('SREM', KEYS[4], ARGV[1])
for i = 2, 4 do
  if redis.call('EXISTS', KEYS[i]) == 0 then redis.call('ZREM', KEYS[1], KEYS[i]) end
end
return 0
`
)

func (a Archive) scriptKeys(owner, id string) []string {
	return []string{a.cluster.deadlinesKey(), a.callKey(id), a.ownerKey(owner), a.nodeKey(cluster.NodeOf(id))}
}

// Save implements jobs.Archive.
func (a Archive) Save(ctx context.Context, record *jobs.Record, ttl time.Duration) error {
	client := a.cluster.redis
	if len(record.Result) > 1<<20 {
		client = client.WithTimeout(archiveTimeout)
	}
	_, err := client.TxPipelined(ctx, func(batch redis.Pipeliner) error {
		batch.HSet(ctx, a.callKey(record.ID), "record", rawjson.Marshal(record), "result", record.Result) // a script would copy the result
		return batch.Eval(ctx, listRecordLua, a.scriptKeys(record.Owner, record.ID),
			record.ID, milliseconds(ttl), record.Began.UnixMilli(), !record.Status.Ended(), a.callKey("")).Err()
	})
	return unavailable(err)
}

// Delete implements jobs.Archive.
func (a Archive) Delete(ctx context.Context, owner, id string) error {
	return unavailable(a.cluster.redis.Eval(ctx, deleteRecordLua, a.scriptKeys(owner, id), id).Err())
}

// Erase removes every record of an owner.
func (a Archive) Erase(ctx context.Context, owner string) error {
	ids, err := a.cluster.redis.ZRange(ctx, a.ownerKey(owner), 0, -1).Result()
	if err != nil {
		return unavailable(err)
	}
	for _, id := range ids {
		if err := a.Delete(ctx, owner, id); err != nil {
			return err
		}
	}
	return nil
}

const orphanEnding = "orphan"

// Settle implements jobs.Archive.
func (a Archive) Settle(ctx context.Context, id string, asOrphan bool) (bool, error) {
	ending := "own"
	if asOrphan {
		ending = orphanEnding
	}
	first, err := a.cluster.redis.HSetNX(ctx, a.callKey(id), "ending", ending).Result()
	return first, unavailable(err)
}

// Load implements jobs.Archive.
func (a Archive) Load(ctx context.Context, id string) (*jobs.Record, error) {
	fields, err := a.cluster.redis.WithTimeout(archiveTimeout).HGetAll(ctx, a.callKey(id)).Result()
	record := &jobs.Record{Orphaned: fields["ending"] == orphanEnding}
	if err != nil || rawjson.Unmarshal([]byte(fields["record"]), record) != nil {
		return nil, unavailable(err)
	}
	if fields["result"] != "" {
		record.Result = []byte(fields["result"])
	}
	return record, nil
}

// List implements jobs.Archive.
func (a Archive) List(ctx context.Context, owner string) ([]*jobs.Record, error) {
	if owner == jobs.Everybody {
		return a.runningAnywhere(ctx)
	}
	ids, err := a.cluster.redis.ZRange(ctx, a.ownerKey(owner), -10*jobs.MaxListed, -1).Result()
	if err != nil {
		return nil, unavailable(err)
	}
	return a.records(ctx, ids)
}

func (a Archive) runningAnywhere(ctx context.Context) (all []*jobs.Record, err error) {
	nodes, err := a.cluster.redis.HKeys(ctx, a.cluster.key("nodes")).Result()
	for _, node := range nodes {
		records, err := a.Running(ctx, node)
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
	}
	return all, unavailable(err)
}

// Running implements jobs.Archive.
func (a Archive) Running(ctx context.Context, node string) ([]*jobs.Record, error) {
	ids, err := a.cluster.redis.SMembers(ctx, a.nodeKey(node)).Result()
	if err != nil {
		return nil, unavailable(err)
	}
	return a.records(ctx, ids)
}

func (a Archive) records(ctx context.Context, ids []string) (records []*jobs.Record, err error) {
	batch := a.cluster.redis.Pipeline()
	replies := make([]*redis.SliceCmd, len(ids))
	for i, id := range ids {
		replies[i] = batch.HMGet(ctx, a.callKey(id), "record", "ending")
	}
	if _, err := batch.Exec(ctx); err != nil {
		return nil, unavailable(err)
	}
	for _, reply := range replies {
		record := &jobs.Record{Orphaned: reply.Val()[1] == orphanEnding}
		if text, ok := reply.Val()[0].(string); ok && rawjson.Unmarshal([]byte(text), record) == nil {
			records = append(records, record)
		}
	}
	return records, nil
}

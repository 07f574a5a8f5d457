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

// Save implements jobs.Archive.
func (a Archive) Save(ctx context.Context, record *jobs.Record, life time.Duration) error {
	client := a.cluster.redis
	if len(record.Result) > 1<<20 {
		client = client.WithTimeout(archiveTimeout)
	}
	_, err := client.TxPipelined(ctx, func(batch redis.Pipeliner) error {
		batch.HSet(ctx, a.callKey(record.ID), "record", rawjson.Marshal(record), "result", record.Result)
		batch.Expire(ctx, a.callKey(record.ID), life)
		owned, running := a.ownerKey(record.Owner), a.nodeKey(cluster.NodeOf(record.ID))
		batch.ZAdd(ctx, owned, redis.Z{Score: float64(record.Began.UnixMilli()), Member: record.ID})
		batch.ZRemRangeByRank(ctx, owned, 0, -10*jobs.MaxListed)
		batch.Expire(ctx, owned, max(life, 24*time.Hour))
		if record.Status.Ended() {
			return batch.SRem(ctx, running, record.ID).Err()
		}
		batch.SAdd(ctx, running, record.ID)
		return batch.Expire(ctx, running, life).Err()
	})
	return unavailable(err)
}

// Delete implements jobs.Archive.
func (a Archive) Delete(ctx context.Context, owner, id string) error {
	_, err := a.cluster.redis.TxPipelined(ctx, func(batch redis.Pipeliner) error {
		batch.Unlink(ctx, a.callKey(id))
		batch.SRem(ctx, a.nodeKey(cluster.NodeOf(id)), id)
		return batch.ZRem(ctx, a.ownerKey(owner), id).Err()
	})
	return unavailable(err)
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
	ids, err := a.cluster.redis.ZRange(ctx, a.ownerKey(owner), 0, -1).Result()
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

package redis_test

import (
	"bytes"
	"testing"
	"time"

	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/storage/redis"
)

func archiveForms() forms[jobs.Archive] {
	return forms[jobs.Archive]{"Redis": onRedis(func(c *redis.Cluster) jobs.Archive { return c.Archive() })}
}

func record(id, owner string, began int64, status jobs.Status) *jobs.Record {
	return &jobs.Record{ID: id, Origin: jobs.Origin{Owner: owner}, Began: time.Unix(began, 0).UTC(), Status: status}
}

func idsOf(records []*jobs.Record, err error) (ids string) {
	for _, record := range must(records, err) {
		ids += record.ID + " "
	}
	return ids
}

func TestARecordIsLoadedWholeAndListedWithoutItsResult(t *testing.T) {
	archiveForms().run(t, func(t *testing.T, here, there jobs.Archive) {
		saved := record("n.1", "ann", 1, jobs.Completed)
		saved.Version = 1<<32 + 3
		saved.Progress = []byte(`{"progress":12345678901234567890}`)
		saved.Result = bytes.Repeat([]byte("é"), 1<<20)
		equal(t, here.Save(t.Context(), saved, time.Hour), nil)
		equal(t, must(there.Load(t.Context(), "n.1")), saved)
		saved.Result = nil
		equal(t, must(there.List(t.Context(), "ann")), []*jobs.Record{saved})
		equal(t, must(there.Load(t.Context(), "n.2")) == nil, true)
	})
}

func TestRecordsAreListedByOwnerAndByNodeUntilTheyGo(t *testing.T) {
	archiveForms().run(t, func(t *testing.T, here, there jobs.Archive) {
		ctx := t.Context()
		for _, r := range []*jobs.Record{
			record("n.1", "ann", 2, jobs.Running), record("m.2", "ann", 1, jobs.InputRequired), record("n.3", "bob", 3, jobs.Failed),
		} {
			equal(t, here.Save(ctx, r, time.Hour), nil)
		}
		equal(t, idsOf(there.List(ctx, "ann")), "m.2 n.1 ")
		equal(t, idsOf(there.List(ctx, "eve")), "")
		equal(t, idsOf(there.Running(ctx, "n")), "n.1 ")
		equal(t, idsOf(there.Running(ctx, "m")), "m.2 ")
		equal(t, here.Save(ctx, record("n.1", "ann", 2, jobs.Completed), time.Second), nil)
		equal(t, here.Delete(ctx, "ann", "m.2"), nil)
		equal(t, idsOf(there.Running(ctx, "n"))+idsOf(there.Running(ctx, "m")), "")
		eventually(t, "the record expires", func() bool { return must(there.Load(ctx, "n.1")) == nil })
		equal(t, idsOf(there.List(ctx, "ann"))+idsOf(there.List(ctx, "bob")), "n.3 ")
	})
}

func TestEraseRemovesEveryRecordOfOneOwner(t *testing.T) {
	archive, ctx := startRedis(t).node().Archive(), t.Context()
	for _, r := range []*jobs.Record{
		record("n.1", "ann", 1, jobs.Running), record("m.2", "ann", 2, jobs.Completed), record("n.3", "bob", 3, jobs.Running),
	} {
		equal(t, archive.Save(ctx, r, time.Hour), nil)
	}
	equal(t, archive.Erase(ctx, "ann"), nil)
	equal(t, must(archive.Load(ctx, "n.1")) == nil && must(archive.Load(ctx, "m.2")) == nil, true)
	equal(t, idsOf(archive.List(ctx, "ann"))+idsOf(archive.Running(ctx, "n")), "n.3 ")
}

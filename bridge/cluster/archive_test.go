package cluster_test

import (
	"bytes"
	"testing"
	"time"

	"mcpbridge/bridge/calls"
	"mcpbridge/bridge/cluster"
)

func archiveForms() forms[calls.Archive] {
	return forms[calls.Archive]{"Redis": onRedis(func(c *cluster.Cluster) calls.Archive { return c.Archive() })}
}

func record(id, owner string, began int64, status calls.Status) *calls.Record {
	return &calls.Record{ID: id, Origin: calls.Origin{Owner: owner}, Began: time.Unix(began, 0).UTC(), Status: status}
}

func idsOf(records []*calls.Record, err error) (ids string) {
	for _, record := range must(records, err) {
		ids += record.ID + " "
	}
	return ids
}

func TestARecordIsLoadedWholeAndListedWithoutItsResult(t *testing.T) {
	archiveForms().run(t, func(t *testing.T, here, there calls.Archive) {
		saved := record("n.1", "ann", 1, calls.Completed)
		saved.Version, saved.Progress, saved.Result = 1<<32+3, []byte(`{"progress":12345678901234567890}`), bytes.Repeat([]byte("é"), 1<<20)
		equal(t, here.Save(t.Context(), saved, time.Hour), nil)
		equal(t, must(there.Load(t.Context(), "n.1")), saved)
		saved.Result = nil
		equal(t, must(there.List(t.Context(), "ann")), []*calls.Record{saved})
		equal(t, must(there.Load(t.Context(), "n.2")) == nil, true)
	})
}

func TestRecordsAreListedByOwnerAndByNodeUntilTheyGo(t *testing.T) {
	archiveForms().run(t, func(t *testing.T, here, there calls.Archive) {
		ctx := t.Context()
		for _, r := range []*calls.Record{record("n.1", "ann", 2, calls.Running), record("m.2", "ann", 1, calls.InputRequired), record("n.3", "bob", 3, calls.Failed)} {
			equal(t, here.Save(ctx, r, time.Hour), nil)
		}
		equal(t, idsOf(there.List(ctx, "ann")), "m.2 n.1 ")
		equal(t, idsOf(there.List(ctx, "eve")), "")
		equal(t, idsOf(there.Running(ctx, "n")), "n.1 ")
		equal(t, idsOf(there.Running(ctx, "m")), "m.2 ")
		equal(t, here.Save(ctx, record("n.1", "ann", 2, calls.Completed), time.Second), nil)
		equal(t, here.Delete(ctx, "ann", "m.2"), nil)
		equal(t, idsOf(there.Running(ctx, "n"))+idsOf(there.Running(ctx, "m")), "")
		eventually(t, "the record expires", func() bool { return must(there.Load(ctx, "n.1")) == nil })
		equal(t, idsOf(there.List(ctx, "ann"))+idsOf(there.List(ctx, "bob")), "n.3 ")
	})
}

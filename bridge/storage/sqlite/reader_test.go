package sqlite

import (
	"testing"
	"time"
)

func TestARepeatedReadSeesEachWriteAndHoldsNoSnapshot(t *testing.T) {
	ctx, db := t.Context(), opened(t, t.TempDir())
	table := db.Tables("t", 10)
	for _, value := range []string{"first", "second"} {
		equal(t, table.Set(ctx, []string{"k"}, []byte(value), time.Hour), nil)
		equal(t, string(must(table.Get(ctx, "k"))), value)
	}
	// A reader that was still in its transaction would keep the log from restarting.
	equal(t, db.writer.alone(db.writer.checkpoint), nil)
}

func BenchmarkGet(b *testing.B) {
	ctx, db := b.Context(), must(Open(b.TempDir()))
	defer func() { _ = db.Close() }()
	table := db.Tables("t", 10)
	must(table.Add(ctx, "k", []byte("value"), time.Hour))
	for b.Loop() {
		must(table.Get(ctx, "k"))
	}
}

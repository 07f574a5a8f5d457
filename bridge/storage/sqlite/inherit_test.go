package sqlite

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/storage"
)

func TestTheResultsOfStoppedBridgesShareOneBudget(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	calls, running := openedCalls(t, dir), openedCalls(t, dir)
	save := func(id, owner, group string) {
		record := result(id, owner, 3000)
		record.Group = group
		equal(t, calls.Save(ctx, record, time.Hour), nil)
	}
	save("z.1", "bob", "")
	for n := 2; n < 8; n++ {
		save(fmt.Sprintf("%c.%d", 'y'-n/2, n), fmt.Sprint("us", n), "app")
	}
	save(string(running.Run)+".8", "eve", "")
	runner := jobs.NewRunner(jobs.Options{
		Storage: jobs.Storage{Archive: calls, Tables: storage.InMemory}, Budget: 10_000, Retention: time.Hour,
	})
	inherited := inheritance{calls: calls, runner: runner}
	for range 2 {
		inherited.update()
		runner.DeleteEvicted(ctx)
		kept := must(column[string](ctx, calls.reader, `SELECT CAST(owner AS TEXT) FROM calls ORDER BY owner`))
		equal(t, kept, []string{"bob", "eve", "us6", "us7"})
	}
}

func TestTheCallsOfSchemaOneAreFoundByOwner(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, callsFileName)
	equal(t, createPrivately(path), nil)
	released := must(connect(path, 1, "_pragma=journal_mode(WAL)"))
	must(released.Exec(callMigrations()[0] + "PRAGMA user_version = 1"))
	must(released.Exec(`INSERT INTO calls VALUES ('a.1', x'61', 0, 9e15, CAST('{"ID":"a.1"}' AS BLOB), x'31')`))
	equal(t, released.Close(), nil)
	calls := openedCalls(t, dir)
	equal(t, must(calls.List(t.Context(), "a"))[0].ID, "a.1")
	equal(t, must(calls.resultsOf("a"))[0].Size, 1)
	var unused int
	var plan string
	row := calls.reader.pool.QueryRow(`EXPLAIN QUERY PLAN `+ownersCalls, 0, "b", []byte("a"))
	equal(t, row.Scan(&unused, &unused, &unused, &plan), nil)
	equal(t, strings.Contains(plan, "calls_by_owner"), true)
}

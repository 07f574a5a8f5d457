package sqlite

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcpbridge/bridge/jobs"
)

func openedCalls(t testing.TB, dir string) *Calls {
	calls := must(OpenCalls(dir))
	t.Cleanup(calls.Close)
	return calls
}

// traces counts a text in the files of a folder.
func traces(dir, text string) (count int) {
	for _, entry := range must(os.ReadDir(dir)) {
		if !strings.HasSuffix(entry.Name(), "-shm") {
			count += bytes.Count(must(os.ReadFile(filepath.Join(dir, entry.Name()))), []byte(text))
		}
	}
	return count
}

func result(id, owner string, size int) *jobs.Record {
	return &jobs.Record{
		ID: id, Origin: jobs.Origin{Owner: owner}, Status: jobs.Completed, Result: bytes.Repeat([]byte(owner), size/len(owner)),
	}
}

// Rows that grow, shrink and go make SQLite move their neighbours, which leaves copies that secure_delete does not see.
func TestEraseLeavesNoByteOfAnOwner(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	calls, ctx := openedCalls(t, dir), t.Context()
	owner := func(n int) string { return fmt.Sprintf("<owner %d>", n%8) }
	for range 6000 {
		n := random.IntN(1500)
		id, size := fmt.Sprint(calls.Run, ".", n), random.IntN([]int{100, 600, 600, 9000}[random.IntN(4)])
		if random.IntN(3) == 0 {
			equal(t, calls.Delete(ctx, owner(n), id), nil)
		} else {
			equal(t, calls.Save(ctx, result(id, owner(n), size), time.Duration(n%3)*time.Hour), nil)
		}
	}
	kept := result("other.1", "<kept>", 20_000)
	equal(t, calls.Save(ctx, kept, time.Hour), nil)
	for n := range 8 {
		equal(t, traces(dir, owner(n)) > 0, true)
		equal(t, calls.Erase(ctx, owner(n)), nil)
		equal(t, traces(dir, owner(n)), 0)
		equal(t, must(column[string](ctx, calls.reader, `PRAGMA integrity_check`)), []string{"ok"})
	}
	equal(t, must(calls.Load(ctx, kept.ID)).Result, kept.Result)
}

func TestClearLeavesNoByteOfAnOwner(t *testing.T) {
	dir := t.TempDir()
	table := opened(t, dir).Tables("t", 1000).Of("ann")
	for n := range 300 {
		must(table.Add(t.Context(), fmt.Sprint(n), []byte("<secret>"), time.Hour))
	}
	equal(t, table.Clear(t.Context()), nil)
	equal(t, traces(dir, "<secret>"), 0)
}

func TestEraseAlsoRemovesWhatAnEarlierReleaseDeleted(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, callsFileName)
	equal(t, createPrivately(path), nil)
	released := must(connect(path, 1, "_pragma=journal_mode(WAL)"))
	must(released.Exec(callMigrations()[0] + "PRAGMA user_version = 1"))
	// More than the reserve, whose zeros would overwrite it.
	must(released.Exec(`INSERT INTO calls VALUES ('a.1', x'61', 0, 0, x'7b7d', ?)`, result("", "<ann>", 3*freeReserve).Result))
	must(released.Exec(`INSERT INTO calls VALUES ('a.2', x'62', 0, 9e15, x'7b7d', x'31'); DELETE FROM calls WHERE id = 'a.1'`))
	equal(t, released.Close(), nil)
	equal(t, traces(dir, "<ann>") > 0, true)
	calls := openedCalls(t, dir)
	equal(t, calls.Erase(t.Context(), "<ann>"), nil)
	equal(t, traces(dir, "<ann>"), 0)
	equal(t, must(calls.Load(t.Context(), "a.2")).Result, []byte("1"))
}

func TestScrubbingLosesNothingThatAnotherBridgeWritesMeanwhile(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	here, there := openedCalls(t, dir), openedCalls(t, dir)
	const count = 1500
	var isDone atomic.Bool
	go func() {
		defer isDone.Store(true)
		for n := range 2 * count {
			id := fmt.Sprint("a.", n%count)
			if err := there.Save(ctx, result(id, "<bob>", 5*(n%count+1)/(2-n/count)), time.Hour); err != nil {
				t.Error(err)
			}
		}
	}()
	for !isDone.Load() {
		equal(t, here.Scrub(ctx), nil)
	}
	// A copy of the files is what a crash would leave.
	crashed := t.TempDir()
	equal(t, os.CopyFS(crashed, os.DirFS(dir)), nil)
	recovered := openedCalls(t, crashed)
	equal(t, must(column[string](ctx, recovered.reader, `PRAGMA integrity_check`)), []string{"ok"})
	for n := range count {
		equal(t, string(must(recovered.Load(ctx, fmt.Sprint("a.", n))).Result), strings.Repeat("<bob>", n+1))
	}
}

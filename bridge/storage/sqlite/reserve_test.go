package sqlite

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/storage/disk/disktest"
)

func TestAFullDiskLetsKeysBeDisabledAndValuesBeWrittenAndCleared(t *testing.T) {
	dir, ctx := disktest.Mount(t, 32), t.Context()
	db, key := opened(t, dir), keys.Key{Hash: keys.HashOf("mcp_a")}
	equal(t, db.Keys().Add(ctx, key), nil)
	table := db.Tables("t", 100)
	must(table.Of("ann").Add(ctx, "account", []byte("<secret>"), time.Hour))
	release := disktest.Fill(t, dir)

	for n := range 50 { // many times what the log holds
		equal(t, table.Set(ctx, []string{"list"}, bytes.Repeat([]byte{byte(n)}, 500_000+n), time.Hour), nil)
	}
	equal(t, db.Keys().Disable(ctx, key.Hash), nil)
	equal(t, must(db.Keys().List(ctx))[0].Disabled, true)
	equal(t, table.Of("ann").Clear(ctx), nil)
	equal(t, traces(dir, "<secret>"), 0)
	equal(t, db.Check(), errDiskFull)
	release()
	equal(t, db.Check(), nil)
}

func TestResultsThatUseUpTheReserveDoNotStopAnErasure(t *testing.T) {
	dir, ctx := disktest.Mount(t, 64), t.Context()
	earlier := must(OpenCalls(dir))
	equal(t, earlier.Save(ctx, result("a.large", "<ann>", 2*logReserve), time.Hour), nil)
	earlier.Close()
	calls := openedCalls(t, dir)
	disktest.Fill(t, dir)

	saved := 0
	for calls.Save(ctx, result(fmt.Sprint("a.", saved), "<ann>", 100_000), time.Hour) == nil {
		saved++
	}
	equal(t, saved >= 10, true)
	equal(t, calls.Erase(ctx, "<ann>"), nil)
	equal(t, traces(dir, "<ann>"), 0)
	equal(t, calls.Save(ctx, result("a.next", "<bob>", 100_000), time.Hour), nil)
}

func TestCheckNamesDamageThatAReadMeetsBetweenTwoVerifications(t *testing.T) {
	calls, ctx := openedCalls(t, t.TempDir()), t.Context()
	equal(t, calls.Save(ctx, result("a.1", "ann", 100), time.Hour), nil)
	equal(t, calls.writer.alone(calls.writer.checkpoint), nil)
	calls.checker.idleBefore = time.Now().Add(time.Hour)
	sound := must(os.ReadFile(calls.path))
	damaged := append(sound[:pageSize:pageSize], bytes.Repeat([]byte{0xff}, len(sound)-pageSize)...)
	equal(t, os.WriteFile(calls.path, damaged, 0o600), nil)

	_, err := calls.Load(ctx, "a.1")
	equal(t, err != nil, true)
	equal(t, strings.Contains(fmt.Sprint(calls.Check()), "restore or remove "+calls.path), true)
}

func TestCheckFindsDamageAndItsRepair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls, ctx := openedCalls(t, t.TempDir()), t.Context()
		equal(t, calls.Save(ctx, result("a.1", "ann", 100), time.Hour), nil)
		equal(t, calls.Check(), nil)
		equal(t, calls.writer.alone(calls.writer.checkpoint), nil)
		sound := must(os.ReadFile(calls.path))
		damaged := append(sound[:pageSize:pageSize], bytes.Repeat([]byte{0xff}, len(sound)-pageSize)...)
		equal(t, os.WriteFile(calls.path, damaged, 0o600), nil)

		_, err := calls.Load(ctx, "a.1")
		equal(t, err != nil, true)
		equal(t, strings.Contains(fmt.Sprint(calls.Check()), "damaged"), true)
		time.Sleep(2 * failingFor)
		equal(t, strings.Contains(fmt.Sprint(calls.Check()), "damaged"), true)
		equal(t, os.WriteFile(calls.path, sound, 0o600), nil)
		equal(t, calls.Check(), nil)

		equal(t, os.WriteFile(calls.path, damaged, 0o600), nil) // and now nothing reads it
		time.Sleep(verifyEvery)
		equal(t, strings.Contains(fmt.Sprint(calls.Check()), "damaged"), true)
	})
}

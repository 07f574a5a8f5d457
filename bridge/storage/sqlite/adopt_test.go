package sqlite

import (
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/jobs"
)

func TestAdoptedKeysMatchAndTheirResultsAreInNoList(t *testing.T) {
	ctx, request := t.Context(), strings.Repeat("f", 64)+" "
	common, calls := openedCalls(t, t.TempDir()), openedCalls(t, t.TempDir())
	store := func(id, owner, mark string, status jobs.Status) {
		record := result(id, owner, 50)
		record.Status = status
		equal(t, common.Save(ctx, record, time.Hour), nil)
		must(common.Tables("idempotency", 100).Of(owner).Add(ctx, id, []byte(request+id+mark), time.Hour))
	}
	store("a.ended", "token", "", jobs.Completed)
	store("a.running", "token", " pending", jobs.Running)
	store("a.users", "user:ann", "", jobs.Completed)
	equal(t, common.Save(ctx, result("a.keyless", "token", 50), time.Hour), nil)
	takenOver := time.Now()
	store("a.later", "token", "", jobs.Completed)
	equal(t, calls.AdoptKeys(common.dir, takenOver), nil)
	equal(t, calls.AdoptKeys(common.dir, time.Now()), nil) // a second start copies nothing

	for id, want := range map[string][2]bool{
		"a.ended": {true, true}, "a.running": {true, false}, "a.users": {true, false}, "a.keyless": {}, "a.later": {},
	} {
		key := string(must(calls.Tables("idempotency", 100).Get(ctx, id)))
		equal(t, []any{id, key == request+id, must(calls.Load(ctx, id)) != nil}, []any{id, want[0], want[1]})
	}
	equal(t, len(must(calls.List(ctx, "token")))+len(must(calls.List(ctx, jobs.Everybody)))+len(must(calls.Running(ctx, "a"))), 0)
}

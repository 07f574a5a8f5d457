package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// archive is a jobs.Archive in memory. Like a real one, it keeps only a record's JSON and its result.
type archive struct {
	mu      sync.Mutex
	entries map[string]*entry
	down    error
}

type entry struct {
	text, result      []byte
	ttl               time.Duration
	settled, orphaned bool
}

func (a *archive) use(step func()) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.down == nil {
		step()
	}
	return a.down
}

func (a *archive) fail(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.down = err
}

func (a *archive) entry(id string) *entry {
	if a.entries[id] == nil {
		a.entries[id] = &entry{}
	}
	return a.entries[id]
}

func (a *archive) Save(_ context.Context, record *jobs.Record, ttl time.Duration) error {
	return a.use(func() {
		e := a.entry(record.ID)
		e.text, e.result, e.ttl = rawjson.Marshal(record), record.Result, ttl
	})
}

func (a *archive) Delete(_ context.Context, _, id string) error {
	return a.use(func() { delete(a.entries, id) })
}

func (a *archive) Erase(ctx context.Context, owner string) error {
	records, err := a.List(ctx, owner)
	for _, record := range records {
		err = a.Delete(ctx, owner, record.ID)
	}
	return err
}

func (a *archive) Settle(_ context.Context, id string, asOrphan bool) (first bool, err error) {
	err = a.use(func() {
		if e := a.entry(id); !e.settled {
			first, e.settled, e.orphaned = true, true, asOrphan
		}
	})
	return first, err
}

func (a *archive) matching(wanted func(*jobs.Record) bool) (records []*jobs.Record, err error) {
	err = a.use(func() {
		for _, e := range a.entries {
			record := &jobs.Record{Orphaned: e.orphaned}
			if rawjson.Unmarshal(e.text, record) == nil && wanted(record) {
				records = append(records, record)
			}
		}
	})
	return records, err
}

func (a *archive) Load(_ context.Context, id string) (*jobs.Record, error) {
	records, err := a.matching(func(r *jobs.Record) bool { return r.ID == id })
	if len(records) == 0 {
		return nil, err
	}
	return records[0], a.use(func() { records[0].Result = a.entries[id].result })
}

func (a *archive) List(_ context.Context, owner string) ([]*jobs.Record, error) {
	return a.matching(func(r *jobs.Record) bool { return r.Owner == owner })
}

func (a *archive) Running(_ context.Context, node string) ([]*jobs.Record, error) {
	return a.matching(func(r *jobs.Record) bool { return cluster.NodeOf(r.ID) == node && !r.Status.Ended() })
}

// firstSaveOnly is an archive that takes a running job, and panics at all else.
type firstSaveOnly struct{ jobs.Archive }

func (a firstSaveOnly) Save(ctx context.Context, record *jobs.Record, ttl time.Duration) error {
	if record.Status.Ended() {
		return a.Archive.Save(ctx, record, ttl)
	}
	return nil
}

// withNodes gives two nodes, "a" and "b", that share an archive and a stream.
func withNodes(t *testing.T, test func(a, b *rig, shared *archive)) {
	withRig(t, func(a *rig) {
		shared, b := &archive{entries: map[string]*entry{}}, new(*a)
		a.configure(func(o *jobs.Options) { o.Node, o.Archive, o.Budget = "a", shared, 1000 })
		b.configure(func(o *jobs.Options) { o.Node, o.Archive = "b", shared })
		test(a, b, shared)
	})
}

func TestARecordKeepsItsStoredFormAndHoldsNoGrant(t *testing.T) {
	withNodes(t, func(a, _ *rig, shared *archive) {
		a.caller.Principal.Grant = "secret"
		began := rawjson.Marshal(time.Now())
		job := a.start("slow", `{}`, "")
		a.check(shared.use(func() { a.want(shared.entries[job.ID].ttl, 7*24*time.Hour) }))
		a.check(a.runner.AwaitEndings(a.Context()))
		a.want(string(shared.entries[job.ID].text), fmt.Sprintf(`{"ID":%q,"Owner":"ann","Grant":"","Connection":"tab",`+
			`"Tool":"s__slow","Detached":true,"Bytes":%d,"Began":%s,"Status":"completed","Version":3,`+
			`"Progress":{"progress":0.25,"current":1,"total":4,"message":null}}`,
			job.ID, rawjson.Object{rawjson.Field("arguments", []byte("{}"))}.Size(), began))
		a.want(shared.entries[job.ID].ttl, time.Hour)
	})
}

func TestAnotherNodeListsAJobAndServesItOnlyOnceItsNodeIsGone(t *testing.T) {
	withNodes(t, func(a, b *rig, _ *archive) {
		ended := a.start("echo", `{}`, "")
		sleep(time.Second)
		asking := a.start("asks", `{}`, "")
		b.want(b.listed("status"), "[input_required completed]")
		elsewhere, _ := errors.AsType[*cluster.ElsewhereError](errorOf(b.find(ended.ID)))
		b.want(elsewhere.Node, "a")

		b.caller.GoneNode = "a"
		restored, err := b.find(ended.ID)
		b.check(err)
		b.check(restored.AwaitAdmission(b.Context()))
		b.want(shown(restored), shown(ended))
		orphan, err := b.find(asking.ID)
		b.check(err)
		b.wantFault(errorOf(orphan.Outcome(b.Context())), fault.ServerFailed, "may have run")
		b.want(shown(orphan, "requests"), "null")
		b.want(shown(orphan, "version"), int64(2+1<<32))

		bob := b.as("bob")
		bob.caller.GoneNode = "a"
		b.wantFault(errorOf(bob.find(ended.ID)), fault.NotFound, "")
	})
}

func TestAJobWhoseNodeWasTakenForDeadHasOneEnding(t *testing.T) {
	for _, noticed := range []bool{true, false} {
		withNodes(t, func(a, b *rig, _ *archive) {
			job := a.start("slow", `{}`, "")
			sleep(time.Second)
			for range 2 {
				b.check(b.runner.FailOrphans(b.Context(), "a"))
			}
			b.want(b.listed("status"), "[failed]")
			a.runner.RetryUnsaved(a.Context(), noticed)
			a.wantFault(errorOf(job.Outcome(a.Context())), fault.ServerFailed, "has died")
			sleep(0)
			a.want(len(a.server.Requests("notifications/cancelled")) == 1, noticed)
			a.wantEvents("progress", "log", "error")
			a.want(a.event(2, "code"), "server_failed")
		})
	}
}

func TestNothingStartsWhileTheArchiveIsDownAndEndingsAreSavedLater(t *testing.T) {
	withNodes(t, func(a, b *rig, shared *archive) {
		job := a.start("slow", `{}`, "")
		shared.fail(fault.New(fault.ServerUnavailable, "down"))
		a.wantFault(errorOf(a.try("echo", `{}`, "k")), fault.ServerUnavailable, "down")
		a.check(a.runner.AwaitEndings(a.Context()))
		a.want(shown(job, "status"), "completed")
		a.want(a.runs(), 1)
		a.runner.RetryUnsaved(a.Context(), false)
		shared.fail(nil)
		b.want(b.listed("status"), "[running]")
		a.runner.RetryUnsaved(a.Context(), false)
		b.want(b.listed("status"), "[completed]")
	})
}

func TestARecordThatTheArchiveLostIsSavedAgain(t *testing.T) {
	withNodes(t, func(a, b *rig, shared *archive) {
		a.start("blocks", `{}`, "")
		a.check(shared.use(func() { clear(shared.entries) }))
		a.runner.RetryUnsaved(a.Context(), true)
		a.runner.RetryUnsaved(a.Context(), false)
		b.want(b.listed("status"), "[running]")
	})
}

func TestRefusedRepeatedAndDroppedJobsLeaveNoRecord(t *testing.T) {
	withNodes(t, func(a, b *rig, _ *archive) {
		a.start("raw", padded(600), "")
		kept := a.start("raw", padded(600), "k")
		a.start("raw", padded(600), "k")
		a.start("nope", `{}`, "")
		b.want(b.listed("id"), []string{kept.ID})
	})
}

func TestAJobThatItsDeadNodeHadNotSentSaysSoAndIsNeverSent(t *testing.T) {
	withNodes(t, func(a, b *rig, _ *archive) {
		a.server.DelayStart(10 * time.Second)
		a.server.Running()[0].Crash()
		sleep(time.Millisecond)
		job := a.start("echo", `{}`, "key")
		sleep(time.Second)
		b.check(b.runner.FailOrphans(b.Context(), "a"))
		b.caller.GoneNode = "a"
		failed, err := b.runner.Job(b.Context(), &b.caller, job.ID)
		b.check(err)
		b.wantFault(errorOf(failed.Outcome(b.Context())), fault.ServerUnavailable, "did not run")
		sleep(time.Minute)
		a.want(len(a.server.Requests(mcp.CallTool)), 0)
	})
}

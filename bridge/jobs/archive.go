package jobs

import (
	"context"
	"sync"
	"time"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

// runningTTL is how long the record and the key of a running job last if nothing ever ends it.
const runningTTL = 7 * 24 * time.Hour

// followEvery is how often a request that waits for another bridge's job reads its record.
const followEvery = 100 * time.Millisecond

// Everybody is the owner that stands for all of them, in an admin's list.
const Everybody = ""

// Archive keeps a record of each job as of its last change of status, which outlives the node that ran it.
type Archive interface {
	Save(ctx context.Context, record *Record, ttl time.Duration) error
	Delete(ctx context.Context, owner, id string) error
	// Erase removes all of an owner's records, and leaves nothing of them to be read.
	Erase(ctx context.Context, owner string) error
	// Settle lets a job have one ending: the first to ask, its own node or one that took that node for dead, is told true.
	Settle(ctx context.Context, id string, asOrphan bool) (first bool, err error)
	// Load returns a record, or nil.
	Load(ctx context.Context, id string) (*Record, error)
	// List and Running return the records, less their results, of an owner and of the unfinished jobs on a node.
	// For Everybody, List may leave out those that have ended.
	List(ctx context.Context, owner string) ([]*Record, error)
	Running(ctx context.Context, node string) ([]*Record, error)
}

// archiver keeps the keys and an Archive, which may be nil, up with this node's jobs, and reads those of other nodes from it.
type archiver struct {
	archive Archive
	keys    keys
	index   *index
	events  events
	baseURL string
	// unsaved holds, by id, the jobs whose latest change the storage lacks.
	unsaved sync.Map
	loads   loads
}

// add saves a job before it runs.
func (a *archiver) add(ctx context.Context, job *Job) error {
	job.archived.Store(a.archive != nil)
	return a.write(ctx, job, job.record())
}

// update saves a job that goes on whatever the storage does, and reports whether it could. saveAgain makes up for a failure.
func (a *archiver) update(job *Job) bool {
	job.saving.Lock()
	defer job.saving.Unlock()
	return a.save(job, job.record())
}

// save is update with a given record. It needs job.saving held.
func (a *archiver) save(job *Job, record *Record) bool {
	if a.write(context.Background(), job, record) != nil {
		a.unsaved.Store(job.ID, job)
		return false
	}
	a.unsaved.Delete(job.ID)
	return true
}

// write settles an ended job's key first, since a key whose record is gone would otherwise pass for unused.
func (a *archiver) write(ctx context.Context, job *Job, record *Record) (err error) {
	defer fault.Recover(&err)
	ttl := runningTTL
	if record.Status.Ended() {
		if err := a.keys.settle(ctx, record); err != nil {
			return err
		}
		record.Key, ttl = nil, job.ttl
	}
	switch {
	case !job.archived.Load():
		return nil
	case a.index.find(job.ID) == nil:
		return a.archive.Delete(ctx, record.Owner, job.ID)
	}
	return a.archive.Save(ctx, record, ttl)
}

// saveAgain stops at the first failure, since the storage is then still down.
func (a *archiver) saveAgain() {
	a.unsaved.Range(func(_, job any) bool { return a.update(job.(*Job)) })
}

// ranUnsaved reports whether a job may have run although its key does not say so yet.
func (a *archiver) ranUnsaved(id string) bool {
	job, unsaved := a.unsaved.Load(id)
	return unsaved && job.(*Job).record().mayHaveRun
}

// lostEnding settles a job as this node's to end, and reports whether another node has failed it first.
func (a *archiver) lostEnding(job *Job) bool {
	if !job.archived.Load() {
		return false
	}
	defer fault.Recover(nil)
	first, err := a.archive.Settle(context.Background(), job.ID, false)
	return err == nil && !first
}

// reconcile stops the running jobs that another node has failed, and notes those that the archive has lost.
func (a *archiver) reconcile(ctx context.Context) {
	for job := range a.index.all {
		if job.record().Status.Ended() {
			continue
		}
		if record, _ := a.archive.Load(ctx, job.ID); record == nil {
			a.unsaved.Store(job.ID, job)
		} else if record.Orphaned {
			job.cancel(nodeDied())
		}
	}
}

// list returns an owner's records by id.
func (a *archiver) list(ctx context.Context, owner string) (map[string]*Record, error) {
	byID := map[string]*Record{}
	if a.archive == nil {
		return byID, nil
	}
	records, err := a.archive.List(ctx, owner)
	for _, record := range records {
		if record.Orphaned {
			record.failAsOrphan()
		}
		byID[record.ID] = record
	}
	return byID, err
}

// restore returns another node's job as it was last saved, or nil. If that node is dead, a job that had not ended is failed.
func (a *archiver) restore(ctx context.Context, id string, isDead bool) (*Job, error) {
	record, err := a.loads.load(ctx, a.archive, id)
	if err != nil || record == nil {
		return nil, err
	}
	if isDead {
		record.failAsOrphan()
	}
	record.revive()
	job := newJob(*record, a.baseURL)
	job.decide(nil)
	if !record.Status.Ended() {
		job.isCopy = true
		go a.follow(ctx, job)
	}
	return job, nil
}

// follow keeps the copy of a job up with its record, until either has ended or ctx does.
func (a *archiver) follow(ctx context.Context, job *Job) {
	defer fault.Recover(nil)
	for !job.record().Status.Ended() && wait.Sleep(ctx, followEvery) == nil {
		record, err := a.loads.load(ctx, a.archive, job.ID)
		if err != nil {
			continue
		}
		if record == nil {
			record = job.record()
			record.end(mcp.Result{}, fault.New(fault.ServerFailed, "the bridge that took this call has not kept it: try again"))
			record.Version++
		}
		record.revive()
		job.catchUp(record)
	}
}

func (a *archiver) failOrphans(ctx context.Context, node string, ttl time.Duration) error {
	records, err := a.archive.Running(ctx, node)
	for _, record := range records {
		first, err := a.archive.Settle(ctx, record.ID, true)
		if err != nil {
			return err
		}
		if !first {
			continue
		}
		if record.Unsent { // its node may have sent it since it was read
			latest, _ := a.archive.Load(ctx, record.ID)
			record.Unsent = latest != nil && latest.Unsent
		}
		record.Orphaned = true
		record.failAsOrphan()
		a.events.publishEnding(newJob(*record, a.baseURL))
		if err := a.keys.settle(ctx, record); err != nil {
			return err
		}
		if err := a.archive.Save(ctx, record, ttl); err != nil {
			return err
		}
	}
	return err
}

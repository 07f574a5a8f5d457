// Package jobs runs a call as a job, which its caller can look up, wait for, answer and cancel, and whose outcome is
// kept for a while. Runner is the way in, and execution.run shows a job's whole life.
package jobs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

// MaxListed bounds a list of jobs.
const MaxListed = 1000

// Gateway makes the calls.
type Gateway interface {
	Do(context.Context, *bridge.Call) (mcp.Result, error)
}

// Files finds what calls write.
type Files interface {
	// Observe gives nil for a call that can write to no folder. Otherwise end must be called, and gives the files as JSON.
	Observe(*bridge.Call, bridge.Route) (end func() (files []byte, hasMore bool))
	// MayRead reports whether a caller may have links to their files.
	MayRead(*bridge.Caller, *bridge.Routing) bool
}

// Storage is where jobs outlast the process that runs them.
type Storage struct {
	// Node is empty, and Archive nil, if they are kept in memory only.
	Node    cluster.Node
	Archive Archive
	Tables  storage.Tables
	// SingleNode is set unless requests can be passed to the other nodes that use the Archive.
	SingleNode bool
	// Startup is part of what an idempotency key stands for, so that an unrelated bridge's call never passes for a repeat.
	Startup string
}

// Options are what a Runner is made with.
type Options struct {
	Gateway Gateway
	Events  Publisher
	// BaseURL goes before the paths that events and documents name.
	BaseURL string
	Links   *links.Links
	Files   Files
	// Routing returns the rules that are in force.
	Routing func() *bridge.Routing
	Storage
	// MaxDetached bounds the jobs that outlive their request.
	MaxDetached int
	// Budget bounds the arguments of those jobs, and again the kept results, which have room for one of MaxResult.
	Budget, MaxResult config.Size
	// Retention is the TTL of an idempotency key after its job. No outcome lasts longer, so a late repeat never runs.
	Retention time.Duration
}

// Runner runs tool calls as jobs. It is safe for concurrent use.
type Runner struct {
	options  Options
	index    *index
	archiver *archiver
	capacity capacity
	events   events
	// wanted keeps the results that a client will come back for, and incidental the others.
	wanted, incidental *results
	executions         sync.Map
}

// NewRunner makes a runner that has no jobs.
func NewRunner(options Options) *Runner {
	index, events := &index{}, events{options.Events}
	keys := keys{table: options.Tables("idempotency", maxKeys), retention: options.Retention}
	archiver := &archiver{archive: options.Archive, keys: keys, index: index, events: events, baseURL: options.BaseURL}
	newResults := func(ttl time.Duration, maxCount int, maxBytes config.Size) *results {
		return &results{
			index: index, archiver: archiver, ttl: min(ttl, options.Retention), maxCount: maxCount, maxBytes: int(maxBytes),
		}
	}
	return &Runner{
		options: options, index: index, events: events, archiver: archiver,
		capacity:   capacity{count: share.NewPool(options.MaxDetached), bytes: share.NewPool(options.Budget)},
		wanted:     newResults(time.Hour, 10_000, max(options.Budget, options.MaxResult*5/4)),
		incidental: newResults(5*time.Minute, 1000, options.Budget/16),
	}
}

// Follow runs a call for a caller who waits, and reports it to their event stream too.
func (r *Runner) Follow(ctx context.Context, call *bridge.Call) (mcp.Result, error) {
	ctx, x := r.begin(ctx, call, originOf(call, r.options.Routing().TermsOf(call), false), nil)
	return x.run(ctx)
}

// Start runs a call apart from the request that asks for it. With a key, a repeat returns the first job.
func (r *Runner) Start(ctx context.Context, call *bridge.Call, idempotencyKey string) (*Job, error) {
	return r.StartPrepared(ctx, call, idempotencyKey, func() error { return nil })
}

// StartPrepared is Start for a call whose arguments prepare completes. The key stands for them as they were before that.
func (r *Runner) StartPrepared(ctx context.Context, call *bridge.Call, idempotencyKey string, prepare func() error) (*Job, error) {
	routing, written := r.options.Routing(), call.Arguments()
	err := prepare()
	origin := originOf(call, routing.TermsOf(call), true)
	key := newKey(idempotencyKey, origin.Owner, origin.Tool+r.options.Startup, written)
	find := func(id string) (*Job, error) {
		job, err := r.AnyJob(ctx, &call.Caller, id)
		switch {
		case fault.Is(err, fault.NotFound) && r.archiver.ranUnsaved(id):
			return nil, errOutcomeGone
		case err == nil && (!routing.Repeats(&call.Caller, job.origin.terms()) || r.hasForbiddenFiles(&call.Caller, job)):
			return nil, errOtherTerms
		}
		return job, err
	}
	var slot slot
	if err == nil {
		slot, err = r.capacity.take(call.Principal.Claimant(), origin.Bytes)
	}
	if err != nil {
		// A repeat starts nothing, so it needs neither room nor its files.
		if first, err := find(r.archiver.keys.holder(ctx, key)); !fault.Is(err, fault.NotFound) {
			return first, err
		}
		return nil, err
	}
	detached, x := r.begin(context.WithoutCancel(ctx), call, origin, key)
	x.slot = slot
	var first *Job
	err = r.archiver.add(detached, x.job)
	if err == nil {
		first, err = r.archiver.keys.claim(detached, x.job.record(), find)
	}
	if first != nil || err != nil {
		x.end(mcp.Result{}, cmp.Or(err, context.Canceled))
		x.close()
		return first, err
	}
	go func() { _, _ = x.run(detached) }() // the job holds the outcome
	return x.job, nil
}

// begin makes a job, which must run under the context that comes with it.
func (r *Runner) begin(ctx context.Context, call *bridge.Call, origin Origin, key *Key) (context.Context, *execution) {
	record := Record{ID: r.options.Node.NewID(), Origin: origin, Began: time.Now(), Status: Running, Version: 1, Key: key}
	job := newJob(record, r.options.BaseURL)
	if watcher, ok := call.Sink.(Watcher); ok { // a failed assertion's result still points at the sink, and would keep the request alive
		job.watcher = watcher
	}
	ctx, job.cancel = context.WithCancelCause(ctx)
	x := &execution{runner: r, job: job, call: call, listener: call.Sink, over: make(chan struct{})}
	r.index.add(job)
	r.executions.Store(x, nil)
	return ctx, x
}

// Job returns one of the caller's jobs. Another's, or one that they could not have made, is as unknown as one that never was.
// For one on another node of a cluster that may be alive, the error is a cluster.ElsewhereError.
func (r *Runner) Job(ctx context.Context, caller *bridge.Caller, id string) (*Job, error) {
	job, err := r.AnyJob(ctx, caller, id)
	if err == nil && (!r.isOpenTo(caller, &job.origin) || r.hasForbiddenFiles(caller, job)) {
		return nil, r.notFound()
	}
	return job, err
}

// hasForbiddenFiles reports whether a job links files, under a wider credential than the caller's.
func (r *Runner) hasForbiddenFiles(caller *bridge.Caller, job *Job) bool {
	return job.record().Files != nil && r.options.Files != nil && !r.options.Files.MayRead(caller, r.options.Routing())
}

func (r *Runner) isOpenTo(caller *bridge.Caller, origin *Origin) bool {
	return origin.Owner == caller.Principal.Owner() && r.options.Routing().CouldHaveMade(caller, origin.terms())
}

// AnyJob is Job for an admin.
func (r *Runner) AnyJob(ctx context.Context, caller *bridge.Caller, id string) (job *Job, err error) {
	switch node := cluster.NodeOf(id); {
	case node == "" || r.options.Node == "" || node == string(r.options.Node):
		job = r.index.find(id)
	case node == caller.GoneNode || r.options.SingleNode:
		job, err = r.archiver.restore(ctx, id, node == caller.GoneNode)
	default:
		return nil, &cluster.ElsewhereError{Node: node}
	}
	if job == nil && err == nil {
		return nil, r.notFound()
	}
	return job, err
}

func (r *Runner) notFound() error {
	return fault.New(fault.NotFound, "no such call: a finished background call is kept for %s, or until newer results fill their shared %s",
		r.wanted.ttl, config.Size(r.wanted.maxBytes))
}

// List returns the documents, less their results, of an owner's newest jobs that are open to the caller, who may name a connection.
func (r *Runner) List(ctx context.Context, caller *bridge.Caller, owner string) ([][]byte, error) {
	byID, err := r.recordsOf(ctx, owner)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(byID, func(_ string, record *Record) bool {
		return caller.Connection != "" && record.Connection != caller.Connection || owner != Everybody &&
			!r.isOpenTo(caller, &record.Origin)
	})
	newestFirst := func(a, b *Record) int { return cmp.Or(b.Began.Compare(a.Began), cmp.Compare(a.ID, b.ID)) }
	records := slices.SortedFunc(maps.Values(byID), newestFirst)
	if owner == Everybody { // the limit must hide no running job behind newer ones that have ended
		isRunning := func(record *Record) bool { return !record.Status.Ended() }
		hasEnded := func(record *Record) bool { return record.Status.Ended() }
		records = append(slices.DeleteFunc(slices.Clone(records), hasEnded), slices.DeleteFunc(records, isRunning)...)
	}
	var documents [][]byte
	for _, record := range records[:min(len(records), MaxListed)] {
		documents = append(documents, record.summary(owner == Everybody))
	}
	return documents, nil
}

// ListByKey is List for the one job that an idempotency key of the caller stands for. It starts nothing.
func (r *Runner) ListByKey(ctx context.Context, caller *bridge.Caller, idempotencyKey string) ([][]byte, error) {
	owner := caller.Principal.Owner()
	id, err := r.archiver.keys.find(ctx, owner, idempotencyKey)
	if id == "" {
		return nil, err
	}
	byID, err := r.recordsOf(ctx, owner)
	switch record := byID[id]; {
	case err != nil:
		return nil, err
	case record == nil || !r.isOpenTo(caller, &record.Origin):
		return nil, errOutcomeGone
	default:
		return [][]byte{record.summary(false)}, nil
	}
}

func (r *Runner) recordsOf(ctx context.Context, owner string) (map[string]*Record, error) {
	byID, err := r.archiver.list(ctx, owner)
	for job := range r.index.all {
		if job.origin.Owner == owner || owner == Everybody {
			byID[job.ID] = job.record()
		}
	}
	return byID, err
}

// AwaitEndings returns once each job has saved and published its ending, or with ctx's cause.
func (r *Runner) AwaitEndings(ctx context.Context) error {
	for x := range r.executions.Range {
		if err := wait.For(ctx, x.(*execution).over); err != nil {
			return err
		}
	}
	return nil
}

// RetryUnsaved saves what could not be saved before. If this node may have been taken for dead, it also ends the jobs
// that were then declared failed.
func (r *Runner) RetryUnsaved(ctx context.Context, wasMissed bool) {
	r.archiver.saveAgain()
	if wasMissed {
		r.archiver.reconcile(ctx)
	}
}

// FailOrphans fails the unfinished jobs of a dead node, and tells their streams.
func (r *Runner) FailOrphans(ctx context.Context, node string) error {
	return r.archiver.failOrphans(ctx, node, r.wanted.ttl)
}

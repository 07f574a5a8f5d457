package jobs

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

var errRunsElsewhere = fault.New(fault.Conflict, "another bridge that shares this state folder is running the call: ask that one")

// Job is the state of one call, as its caller reads it and waits for it. It is safe for concurrent use.
type Job struct {
	ID string

	origin  Origin
	baseURL string
	cancel  context.CancelCauseFunc
	watcher Watcher
	kept    atomic.Pointer[keptResult]
	// isCopy is set for a job that another bridge on the same state folder is running.
	isCopy bool
	// decided is closed once the call has passed the gates, or refusal says why it has not.
	decided chan struct{}
	refusal error
	// archived is set for a job that the archive follows, and saving keeps its saves in order.
	archived atomic.Bool
	saving   sync.Mutex
	// ttl is how long the ending is kept. It is guarded by saving.
	ttl time.Duration

	mu        sync.Mutex
	state     Record
	questions questions
	// changed is closed, and replaced, at each change.
	changed chan struct{}
}

func newJob(record Record, baseURL string) *Job {
	origin := record.Origin
	record.Grant = ""
	return &Job{
		ID: record.ID, origin: origin, baseURL: baseURL, state: record,
		cancel: func(error) {}, decided: make(chan struct{}), changed: make(chan struct{}),
	}
}

// URL is where the job's document is.
func (j *Job) URL() string { return j.baseURL + "/calls/" + j.ID }

// Document encodes the job as /calls/{id} gives it, in pieces, so that its readers share the result.
func (j *Job) Document() [][]byte {
	record := j.record()
	if record.Status.Ended() {
		j.kept.Load().markRead()
	}
	return record.document().Parts("result")
}

// Content returns one block of the job's result.
func (j *Job) Content(index int) (Content, error) {
	return contentAt(j.record().result, j.origin.Tool, index)
}

// HasEnded reports whether the job has its outcome.
func (j *Job) HasEnded() bool { return j.record().Status.Ended() }

// Attachments returns the document's media and files, as JSON. Each is nil for none.
func (j *Job) Attachments() (media, files []byte, hasMoreFiles bool) {
	record := j.record()
	return record.Media, record.Files, record.MoreFiles
}

// ServerRestarted names the job's server if its reply was the first from a new process, and is otherwise empty.
func (j *Job) ServerRestarted() string { return j.record().ServerRestarted }

// Connection is the event stream that the job was made under, or is empty.
func (j *Job) Connection() string { return j.origin.Connection }

// Cancel ends the job, if it has not ended.
func (j *Job) Cancel(by *auth.Principal) error {
	if j.isCopy {
		return errRunsElsewhere
	}
	who := "the caller"
	if !j.IsOwnedBy(by) {
		who = "an admin"
	}
	j.cancel(fault.New(fault.Cancelled, "%s cancelled the call", who))
	return nil
}

// IsOwnedBy reports whether the job is a principal's own.
func (j *Job) IsOwnedBy(principal *auth.Principal) bool { return j.origin.Owner == principal.Owner() }

// Summary is the document as an admin's list shows it.
func (j *Job) Summary() []byte { return j.record().summary(true) }

// AwaitAdmission returns the error with which the call was turned away, if it was.
func (j *Job) AwaitAdmission(ctx context.Context) error {
	if err := wait.For(ctx, j.decided); err != nil {
		return err
	}
	return j.refusal
}

// AwaitChange waits until the job is past a version. With 0 that is the present one, unless the job needs an answer.
func (j *Job) AwaitChange(ctx context.Context, after int64) {
	if now := j.record(); after == 0 && now.Status != InputRequired {
		after = now.Version
	}
	_ = j.await(ctx, func() bool { return j.state.Version > after || j.state.Status.Ended() }) // no change is no fault
}

// Outcome waits for the job to end, and returns what its call gave.
func (j *Job) Outcome(ctx context.Context) (mcp.Result, error) {
	if err := j.await(ctx, func() bool { return j.state.Status.Ended() }); err != nil {
		return mcp.Result{}, err
	}
	j.kept.Load().markRead()
	record := j.record()
	return record.result, record.err
}

// Answer takes responses to some or all of the open questions. If one is at fault, none is taken.
func (j *Job) Answer(responses rawjson.Object) error {
	if j.isCopy {
		return errRunsElsewhere
	}
	j.mu.Lock()
	open, status := j.questions, j.state.Status
	j.mu.Unlock()
	if len(open) == 0 {
		return fault.New(fault.Conflict, "the call is %s, and has no question open", status)
	}
	answered, err := open.match(responses) // unlocked, since a schema may be slow to check
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(answered.without(j.questions)) > 0 {
		return fault.New(fault.Conflict, "the question has just been answered or withdrawn")
	}
	for i, q := range answered {
		q.answer = q.complete(responses[i].Value)
	}
	j.setQuestions(j.questions.without(answered))
	j.announce()
	return nil
}

// ask opens questions, calls opened, and waits for their answers. It withdraws them if ctx ends first.
func (j *Job) ask(ctx context.Context, requests rawjson.Object, opened func()) (answers rawjson.Object, err error) {
	var asked questions
	for _, request := range requests {
		asked = append(asked, &question{key: request.Name, request: request.Value})
	}
	j.change(func() { j.setQuestions(slices.Concat(j.questions, asked)) })
	opened()
	for _, q := range asked {
		if err := j.await(ctx, func() bool { return q.answer != nil }); err != nil {
			j.change(func() { j.setQuestions(j.questions.without(asked)) })
			return nil, err
		}
		answers = append(answers, rawjson.Field(q.key, q.answer))
	}
	return answers, nil
}

// setQuestions needs j.mu held.
func (j *Job) setQuestions(open questions) {
	j.questions, j.state.Requests = open, open.requests()
	if len(open) > 0 {
		j.state.Status = InputRequired
	} else if j.state.Status == InputRequired {
		j.state.Status = Running
	}
}

// decide ends the wait for admission. Only the first decision counts.
func (j *Job) decide(refusal error) {
	select {
	case <-j.decided:
	default:
		j.refusal = refusal
		close(j.decided)
	}
}

// end takes the ending of a record in place of the job's state.
func (j *Job) end(ending *Record) {
	j.change(func() {
		ending.Version, ending.Requests = j.state.Version, j.state.Requests
		j.state = *ending
	})
}

// catchUp takes a newer record of a job that runs elsewhere.
func (j *Job) catchUp(record *Record) {
	if record.Version > j.record().Version {
		j.change(func() {
			j.state = *record
			j.state.Version-- // change counts it again
		})
	}
}

func (j *Job) record() *Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return new(j.state)
}

func (j *Job) change(edit func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	edit()
	j.announce()
}

// announce counts a change and wakes those who wait for one. It needs j.mu held.
func (j *Job) announce() {
	j.state.Version++
	close(j.changed)
	j.changed = make(chan struct{})
}

// await returns once done holds, or with ctx's cause. done runs under j.mu.
func (j *Job) await(ctx context.Context, done func() bool) error {
	for {
		j.mu.Lock()
		isDone, changed := done(), j.changed
		j.mu.Unlock()
		if isDone {
			return nil
		}
		if err := wait.For(ctx, changed); err != nil {
			return err
		}
	}
}

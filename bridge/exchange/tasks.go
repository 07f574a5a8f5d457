package exchange

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	maxTasks = 100_000
	taskTTL  = 24 * time.Hour
)

// Task is a server's task that has been handed to its caller. Its exported fields never change.
type Task struct {
	// ID is the caller's name for it. That is UpstreamID, unless the same Owner had another task of that id.
	ID, UpstreamID      string
	Owner, Conversation string
	Server              *supervisor.Server
	Instance            *instance.Instance

	terms     bridge.Terms
	number    int64
	stateless bool
	// conn is where the task was made. A handshake task ends with it, and its id may then be given to another's.
	conn *upstream.Conn
	// collected is called once the caller has the task's outcome, or can no longer get it.
	collected context.CancelFunc
	expiry    *time.Timer
	slot      *share.Node[*Task]
}

// Expose puts the caller's id for the task wherever a result or a notification names it.
func (t *Task) Expose(message []byte) []byte {
	if t.ID == t.UpstreamID {
		return message
	}
	for _, path := range [][]string{{"taskId"}, {"task", "taskId"}, {"_meta", mcp.MetaRelatedTask, "taskId"}} {
		message = rawjson.Replace(message, rawjson.Quote(t.ID), path...)
	}
	return message
}

// relayProgress passes on the progress of the request that made the task, until its outcome has been collected.
func (t *Task) relayProgress(awaited context.Context, progress *upstream.Pending, sink bridge.Sink) {
	defer fault.Recover(nil)
	defer progress.Abandon("")
	for {
		select {
		case <-progress.Ready():
			if event := progress.Take(); event.Kind == upstream.Progress {
				sink.Progress(rawjson.Split(t.Expose(event.Body)))
			}
		case <-t.conn.Done():
			t.collected()
			return
		case <-awaited.Done():
			return
		}
	}
}

// isOutcome reports whether the result of a request about a task leaves its caller nothing to come back for.
func isOutcome(method string, result mcp.Result) bool {
	return method == mcp.TaskResult || method == mcp.CancelTask || result.Fields.Get("result") != nil || result.Fields.Get("error") != nil
}

// Tasks remembers whose each task is, and which process holds it. It is safe for concurrent use.
type Tasks struct {
	directory *bridge.Directory
	homes     *cluster.Affinity

	mu        sync.Mutex
	byOwner   map[ownersID]*Task
	byProcess map[processID]*Task
	queue     share.Queue[*Task]
	last      int64
}

type (
	ownersID  struct{ owner, id string }
	processID struct {
		instance *instance.Instance
		id       string
	}
)

// NewTasks makes an empty table.
func NewTasks(directory *bridge.Directory, homes *cluster.Affinity) *Tasks {
	return &Tasks{directory: directory, homes: homes, byOwner: map[ownersID]*Task{}, byProcess: map[processID]*Task{}}
}

// Find returns one of the caller's tasks. Another's is as unknown as one that never was.
func (t *Tasks) Find(caller *bridge.Caller, id string) (*Task, error) {
	t.mu.Lock()
	task := t.byOwner[ownersID{caller.Principal.Owner(), id}]
	t.mu.Unlock()
	routing := t.directory.Routing()
	if task == nil || !task.stateless && task.conn.Ended() || task.stateless != caller.Stateless() ||
		!routing.CanSeeServer(caller, task.Server.Config) || !routing.CouldHaveMade(caller, task.terms) {
		return nil, fault.New(fault.InvalidArguments, "unknown task %.100q", id)
	}
	return task, nil
}

// List returns the caller's tasks, oldest first. A server's own list would hold every caller's.
func (t *Tasks) List(caller *bridge.Caller) []*Task {
	t.mu.Lock()
	all := slices.Collect(maps.Values(t.byOwner))
	t.mu.Unlock()
	callers := slices.DeleteFunc(all, func(task *Task) bool {
		// Where people share a principal, knowing a task's id is all that keeps it private.
		sameConversation := task.Conversation != "" && task.Conversation == caller.Conversation()
		return task.Owner != caller.Principal.Owner() || caller.Principal.Shared && !sameConversation ||
			!t.directory.Routing().CouldHaveMade(caller, task.terms)
	})
	return slices.SortedFunc(slices.Values(callers), byNumber)
}

// At returns the task that a process knows by an id, or nil.
func (t *Tasks) At(holder *instance.Instance, upstreamID string) *Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byProcess[processID{holder, upstreamID}]
}

// pass runs a request about a task on the process that holds it.
func (t *Tasks) pass(ctx context.Context, x *exchange) (mcp.Result, error) {
	task, err := t.Find(&x.call.Caller, x.call.Name)
	if err != nil {
		return mcp.Result{}, err
	}
	x.instance = task.Instance
	x.noIdleTimeout = x.call.Method == mcp.TaskResult
	x.request.Task = task.UpstreamID
	x.request.Params = x.request.Params.With("taskId", rawjson.Quote(task.UpstreamID))
	result, err := x.run(ctx, x.open)
	if err == nil && isOutcome(x.call.Method, result) {
		task.collected()
	}
	return mcp.NewResult(task.Expose(result.Raw)), err
}

// add notes the task that a result announces, and returns that result as its caller gets it.
func (t *Tasks) add(ctx context.Context, x *exchange, result mcp.Result) mcp.Result {
	fields := taskOf(result)
	task := &Task{
		ID: fields.Text("taskId"), UpstreamID: fields.Text("taskId"),
		Owner: x.call.Principal.Owner(), Conversation: x.request.Conversation,
		Server: x.route.Server, Instance: x.lease.Instance, conn: x.lease.Conn,
		stateless: result.Type() == mcp.TypeTask, terms: x.route.TermsOf(x.call),
	}
	ttl := milliseconds(fields, "ttlMs", "ttl", x.route.Settings.MaxCallTime, taskTTL)
	awaited, collected := context.WithTimeout(context.Background(), ttl)
	task.collected = collected
	context.AfterFunc(awaited, x.lease.Hold())
	if progress := x.pending.TaskProgress(); progress != nil {
		go task.relayProgress(awaited, progress, x.call.Sink)
	}
	t.insert(task)
	t.homes.NoteTask(ctx, &x.call.Caller, task.ID, taskTTL)
	return mcp.NewResult(task.Expose(result.Raw))
}

func (t *Tasks) insert(task *Task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A server that has restarted may give out an id again, and the task is then no longer its first owner's.
	t.remove(t.byProcess[processID{task.Instance, task.UpstreamID}])
	if len(t.byOwner) >= maxTasks {
		t.remove(t.queue.Next())
	}
	if t.byOwner[ownersID{task.Owner, task.ID}] != nil {
		task.ID += "-" + rand.Text()
	}
	t.last++
	task.number = t.last
	task.slot = t.queue.Push(task.Owner, task, 1)
	t.byOwner[ownersID{task.Owner, task.ID}] = task
	t.byProcess[processID{task.Instance, task.UpstreamID}] = task
	task.expiry = time.AfterFunc(taskTTL, func() { t.forget(task) })
}

// Erase forgets an owner's tasks. A shared process outlives their deletion, and would give the results to the id's next holder.
func (t *Tasks) Erase(_ context.Context, owner string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, task := range t.byOwner {
		if id.owner == owner {
			t.remove(task)
		}
	}
	return nil
}

// ServersOf names the server of each of an owner's tasks.
func (t *Tasks) ServersOf(owner string) (names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, task := range t.byOwner {
		if id.owner == owner {
			names = append(names, task.Server.Config.Name)
		}
	}
	return names
}

func (t *Tasks) forget(task *Task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(task)
}

func (t *Tasks) remove(task *Task) {
	if task != nil && t.byOwner[ownersID{task.Owner, task.ID}] == task {
		delete(t.byOwner, ownersID{task.Owner, task.ID})
		delete(t.byProcess, processID{task.Instance, task.UpstreamID})
		t.queue.Remove(task.slot)
		task.expiry.Stop()
		task.collected()
	}
}

func byNumber(a, b *Task) int { return cmp.Compare(a.number, b.number) }

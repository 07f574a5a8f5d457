package exchange

import (
	"context"
	"errors"
	"time"

	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	minPoll          = 50 * time.Millisecond
	maxPoll          = 5 * time.Second
	maxTaskQuestions = 4096
)

// drivenTask is a server's task that the bridge takes to its end, for a caller who just wants the result.
type drivenTask struct {
	exchange *exchange
	// wanted is set when the bridge, and not the caller, has asked for a task.
	wanted bool
	id     string
	// running is set until the server says that the task has ended.
	running  bool
	message  string
	steps    int64
	answered map[string]bool
	// progress takes what a handshake server reports under the first request's token. reported is set once it has.
	progress *upstream.Pending
	reported bool
}

// isRequiredBy reports whether a stateless server refused only for want of the tasks extension.
func (d *drivenTask) isRequiredBy(err error) bool {
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	return refused && refusal.Code == mcp.CodeMissingCapability && !d.wanted && !d.exchange.call.Stateless() &&
		rawjson.Get(refusal.Data, "requiredCapabilities", "extensions", mcp.TasksExtension) != nil
}

// declareSupport makes the next request declare the tasks extension.
func (d *drivenTask) declareSupport() {
	client := &d.exchange.request.Client
	capabilities := rawjson.Split(client.Capabilities)
	extensions := rawjson.Split(capabilities.Get("extensions")).With(mcp.TasksExtension, []byte("{}"))
	client.Capabilities = capabilities.With("extensions", extensions.Bytes()).Bytes()
	d.wanted = true
}

// taskOf returns the task that a result announces, in either revision's shape, or nil.
func taskOf(result mcp.Result) rawjson.Object {
	if result.Type() == mcp.TypeTask {
		return result.Fields
	}
	return rawjson.Split(result.Fields.Get("task"))
}

func (d *drivenTask) isAnnouncedBy(result mcp.Result) bool {
	request := &d.exchange.request
	asked := request.Params.Get("task") != nil || result.Type() == mcp.TypeTask
	return asked && d.id == "" && request.Subject != "" && request.Task == "" && taskOf(result).Text("taskId") != ""
}

// take hands a new task to a caller who asked for one, and otherwise drives it.
func (d *drivenTask) take(ctx context.Context, result mcp.Result) (mcp.Result, error) {
	x := d.exchange
	stateless := x.lease.Conn.Server.Stateless()
	if !d.wanted && stateless == x.call.Stateless() {
		return x.backend.tasks.add(ctx, x, result), nil
	}
	task := taskOf(result)
	d.id = task.Text("taskId")
	d.running = true
	d.answered = map[string]bool{}
	d.progress = x.pending.TaskProgress()
	x.backend.tasks.forget(x.backend.tasks.At(x.lease.Instance, d.id)) // the id is no longer an earlier caller's
	for {
		d.report(task.Text("statusMessage"))
		status := task.Text("status")
		switch {
		case !stateless && status != "working":
			// This waits for the end, and the task's questions come while it does.
			x.noIdleTimeout = true
			result, err := d.send(ctx, mcp.TaskResult, nil)
			d.running = err != nil
			return result, err
		case status == "input_required":
			if err := d.answer(ctx, rawjson.Split(task.Get("inputRequests"))); err != nil {
				return mcp.Result{}, err
			}
		case status != "working" && (task.Get("result") != nil || task.Get("error") != nil || status != "completed"):
			d.running = false
			return taskOutcome(task)
		}
		if x.isOverdue() {
			return mcp.Result{}, x.timedOut()
		}
		if err := d.pause(ctx, pollInterval(task)); err != nil {
			return mcp.Result{}, err
		}
		polled, err := d.send(ctx, mcp.GetTask, nil)
		if err != nil {
			return mcp.Result{}, err
		}
		task = polled.Fields
	}
}

// pause waits between two polls, and passes progress on meanwhile.
func (d *drivenTask) pause(ctx context.Context, length time.Duration) error {
	for over := time.After(length); ; {
		select {
		case <-d.progressReady():
			d.relayProgress()
		case <-over:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (d *drivenTask) progressReady() <-chan struct{} {
	if d.progress == nil {
		return nil
	}
	return d.progress.Ready()
}

// relayProgress passes on all that has come.
func (d *drivenTask) relayProgress() {
	for event := d.progress.Take(); event.Kind == upstream.Progress; event = d.progress.Take() {
		d.reported = true
		d.exchange.call.Sink.Progress(rawjson.Split(event.Body))
	}
}

func pollInterval(task rawjson.Object) time.Duration {
	return max(minPoll, milliseconds(task, "pollIntervalMs", "pollInterval", time.Second, maxPoll))
}

// milliseconds reads a task's length of time under the name that either revision gives it.
func milliseconds(task rawjson.Object, name, olderName string, unset, limit time.Duration) time.Duration {
	for _, name := range []string{name, olderName} {
		if count, ok := rawjson.Number(task.Get(name)); ok {
			return time.Duration(min(count, float64(limit.Milliseconds()))) * time.Millisecond
		}
	}
	return unset
}

func taskOutcome(task rawjson.Object) (mcp.Result, error) {
	if result := task.Get("result"); rawjson.IsObject(result) {
		return mcp.NewResult(result), nil
	}
	if failure := task.Get("error"); rawjson.IsObject(failure) {
		return mcp.Result{}, jsonrpc.ParseError(failure)
	}
	return mcp.Result{}, fault.New(fault.ServerFailed, "the server's task ended as %.40q with no result. %.500s",
		task.Text("status"), task.Text("statusMessage"))
}

// report passes each new status message on as progress, unless the server reports its own.
func (d *drivenTask) report(message string) {
	if message == "" || message == d.message || d.reported {
		return
	}
	d.message = message
	d.steps++
	d.exchange.call.Sink.Progress(rawjson.Object{rawjson.Field("progress", rawjson.Int(d.steps)), rawjson.Text("message", message)})
}

func (d *drivenTask) answer(ctx context.Context, requests rawjson.Object) error {
	var fresh rawjson.Object
	for _, request := range requests {
		if !d.answered[request.Name] {
			d.answered[request.Name] = true
			fresh = append(fresh, request)
		}
	}
	if len(d.answered) > maxTaskQuestions {
		return fault.New(fault.ServerError, "the server's task asked more than %d questions", maxTaskQuestions)
	}
	answers, err := d.exchange.questions.gather(ctx, fresh)
	if err == nil && len(answers) > 0 {
		_, err = d.send(ctx, mcp.UpdateTask, answers.Bytes())
	}
	return err
}

func (d *drivenTask) newRequest(method string, responses []byte) *upstream.Request {
	first := &d.exchange.request
	request := &upstream.Request{Method: method, Client: first.Client, Conversation: first.Conversation, Task: d.id}
	request.Params = rawjson.Object{rawjson.Text("taskId", d.id), rawjson.Field("inputResponses", responses)}
	if method == mcp.TaskResult {
		request.Subject = mcp.TaskResult
	}
	return request
}

func (d *drivenTask) send(ctx context.Context, method string, responses []byte) (mcp.Result, error) {
	result, err := d.exchange.send(ctx, d.newRequest(method, responses))
	if errors.Is(err, upstream.ErrNotSent) || fault.Is(err, fault.SignInRequired) {
		err = d.exchange.interrupted()
	}
	return result, err
}

// cancel ends a task whose result nobody will collect.
func (d *drivenTask) cancel() {
	if d.progress != nil {
		d.progress.Abandon("")
	}
	if !d.running {
		return
	}
	conn, request := d.exchange.lease.Conn, d.newRequest(mcp.CancelTask, nil)
	go func() {
		defer fault.Recover(nil)
		ctx, cancel := context.WithTimeout(context.Background(), maxPoll)
		defer cancel()
		_, _ = conn.Do(ctx, request) // it may well have ended by itself
	}()
}

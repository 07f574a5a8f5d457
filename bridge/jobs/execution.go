package jobs

import (
	"bytes"
	"context"
	"sync/atomic"

	"mcpbridge/bridge"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// maxKeptArguments bounds those that a document has for the view of its tool.
const maxKeptArguments = 1 << 20

// execution takes one job from its start to its ending, and is its call's Sink meanwhile.
// Each step that reads a result or leaves the package recovers from its own panic, so the steps after it still run.
type execution struct {
	runner *Runner
	job    *Job
	call   *bridge.Call
	// listener is the Sink that the call came with.
	listener bridge.Sink
	slot     slot
	// admitted is set once the caller may be told of the job: it has passed the gates, or one of them has a question.
	admitted atomic.Bool
	// isSent is set once a server may have seen the call. It is guarded by job.saving.
	isSent bool
	// route is the latest that has admitted the call. endObserving is set once the caller's folder is observed.
	route        bridge.Route
	endObserving func() (files []byte, hasMore bool)
	// keyedServer is the route's, if that takes the caller's own keys.
	keyedServer string
	// over is closed once the ending has been saved and published.
	over chan struct{}
}

func (x *execution) run(ctx context.Context) (result mcp.Result, err error) {
	defer x.close()
	defer fault.Recover(&err)
	result, err = x.perform(ctx)
	if x.runner.archiver.lostEnding(x.job) {
		x.end(mcp.Result{}, nodeDied()) // another node has published this
		return result, err
	}
	x.end(result, err)
	x.runner.events.publishEnding(x.job)
	return result, err
}

// perform makes the call, unless the archive cannot be told of it.
func (x *execution) perform(ctx context.Context) (_ mcp.Result, err error) {
	defer fault.Recover(&err)
	// A caller who waits learns of a lone bridge's end from the connection, so such a call need not touch the disk.
	if !x.job.origin.Detached && !x.runner.options.SingleNode {
		if err := x.runner.archiver.add(ctx, x.job); err != nil {
			return mcp.Result{}, err
		}
	}
	if x.call.Revision == "" && x.isFollowed() {
		x.call.Client.LogLevel = "info"
	}
	if x.job.archived.Load() && x.job.origin.Detached {
		defer x.watchSending()()
	}
	x.call.Sink = x
	return x.runner.options.Gateway.Do(ctx, x.call)
}

// end gives the job its ending. That is saved first, and its slot released, so that whoever sees the ending may rely on both.
func (x *execution) end(result mcp.Result, err error) {
	r, job, ending := x.runner, x.job, x.job.record()
	if failure := x.describe(ending, result, err); failure != nil {
		ending.end(mcp.Result{}, failure)
	}
	ending.mayHaveRun = x.call.MayHaveRun(err)
	ending.Version++
	x.slot.release()
	results := r.incidental
	if ending.Detached || ending.Media != nil || len(ending.Result) > maxEventResult {
		results = r.wanted
		job.archived.Store(r.options.Archive != nil)
	}
	job.saving.Lock()
	defer job.saving.Unlock()
	job.ttl = results.ttl
	if !x.admitted.Load() {
		r.index.remove(job)
	}
	r.archiver.save(job, ending)
	if x.admitted.Load() {
		results.keep(job, ending)
	}
	job.end(ending)
	job.decide(err)
}

func (x *execution) describe(ending *Record, result mcp.Result, err error) (failure error) {
	defer fault.Recover(&failure)
	if x.endObserving != nil {
		ending.Files, ending.MoreFiles = x.endObserving()
	}
	ending.KeyedServer = x.keyedServer
	ending.end(result, err)
	ending.Media = listMedia(x.job, result, x.runner.options.Links, x.runner.wanted.ttl)
	return nil
}

func (x *execution) close() {
	x.job.cancel(nil)
	x.runner.executions.Delete(x)
	close(x.over)
}

func (x *execution) isFollowed() bool { return x.call.Connection != "" || x.job.watcher != nil }

// Admitted implements bridge.Sink.
func (x *execution) Admitted(route bridge.Route) {
	x.route = route
	given := x.call.GivenArguments()
	if tool := route.Tool(); tool != nil && tool.App.View != "" && len(given) <= maxKeptArguments {
		x.job.change(func() { x.job.state.Arguments = bytes.Clone(given) })
	}
	if route.Server != nil && len(route.Server.Config.UserSecrets) > 0 {
		x.keyedServer = route.Server.Config.Name
	}
	x.admit()
}

func (x *execution) admit() {
	x.admitted.Store(true)
	x.job.decide(nil)
}

func (x *execution) Progress(params rawjson.Object) {
	x.listener.Progress(params)
	var fraction []byte
	current, _ := rawjson.Number(params.Get("progress"))
	if total, _ := rawjson.Number(params.Get("total")); total > 0 {
		fraction = rawjson.Marshal(min(1, max(0, current/total)))
	}
	progress := rawjson.Object{
		fieldOr("progress", fraction, "null"), fieldOr("current", params.Get("progress"), "null"),
		fieldOr("total", params.Get("total"), "null"), fieldOr("message", params.Get("message"), "null"),
	}
	x.runner.events.publish(x.job, "progress", append(rawjson.Object{rawjson.Text("operation", x.job.origin.Tool)}, progress...)...)
	x.job.change(func() { x.job.state.Progress = progress.Bytes() })
}

func (x *execution) Log(params rawjson.Object) {
	x.listener.Log(params)
	field := func(name string) rawjson.Member { return rawjson.Field(name, params.Get(name)) }
	x.runner.events.publish(x.job, "log", field("level"), field("logger"), field("data"))
}

func (x *execution) Restarted(server string) {
	x.job.change(func() { x.job.state.ServerRestarted = server })
	if !x.job.origin.Detached { // otherwise its request may be over
		x.listener.Restarted(server)
	}
}

// Ask waits for answers at the job's URL, unless the caller speaks MCP or could not learn of the questions.
func (x *execution) Ask(ctx context.Context, requests rawjson.Object) (rawjson.Object, error) {
	if x.call.Revision != "" || !x.isFollowed() && !x.call.Background {
		return x.listener.Ask(ctx, requests)
	}
	defer x.runner.archiver.update(x.job)
	return x.job.ask(ctx, requests, func() {
		x.admit()
		x.runner.archiver.update(x.job)
		x.runner.events.publish(x.job, "input_required", rawjson.Field("requests", requests.Bytes()))
	})
}

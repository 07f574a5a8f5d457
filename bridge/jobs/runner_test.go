package jobs_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

func TestABackgroundCallOutlivesItsRequestAndTheCallTimeout(t *testing.T) {
	withBridge(t, mcp.LatestHandshake, "callTimeout: 10s", func(r *rig) {
		r.runner = r.app.Jobs
		job := r.start("slow", `{}`, "")
		r.check(job.AwaitAdmission(r.Context()))
		r.wantFault(errorOf(r.follow("slow", `{}`)), fault.Timeout, "")
		r.want(shown(job, "status"), "running")
		r.want(shown(job, "progress", "current"), 1)
		result, err := job.Outcome(r.Context())
		r.check(err)
		r.want(result.Texts(), "[done]")
		r.want(shown(job, "status"), "completed")
		r.want(shown(job, "result"), string(result.Raw))
		r.want(shown(job, "progress", "progress"), 0.25)
	})
}

func TestEachChangeGivesTheDocumentANewVersion(t *testing.T) {
	withRig(t, func(r *rig) {
		job := r.start("slow", `{}`, "")
		r.want(string(bytes.Join(job.Document(), nil)), `{"id":"`+job.ID+`","tool":"s__slow","status":"running","version":1,`+
			`"progress":null,"requests":null,"result":null,"error":null,"media":[],"files":[]}`)
		began := time.Now()
		job.AwaitChange(r.Context(), 0)
		r.want(time.Since(began), time.Second)
		r.want(shown(job, "progress"), `{"progress":0.25,"current":1,"total":4,"message":null}`)

		job.AwaitChange(r.Context(), 1)
		r.want(shown(job, "version"), 2)
		brief, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		job.AwaitChange(brief, 2)
		r.want(time.Since(began), 2*time.Second)
		r.want(errorOf(job.Outcome(brief)), context.DeadlineExceeded)

		job.AwaitChange(r.Context(), 2)
		job.AwaitChange(r.Context(), 99) // an ended job has no more to wait for
		r.want(shown(job, "version"), 3)
		r.want(time.Since(began), 61*time.Second)
	})
}

func TestAJobReportsToItsOwnersConnectionOnly(t *testing.T) {
	withBridge(t, mcp.Stateless, "", func(r *rig) {
		r.check(errorOf(r.as("bob").follow("slow", `{}`)))
		result, err := r.follow("slow", `{}`)
		r.check(err)
		r.wantEvents("progress", "log", "tool_result")
		r.want(r.stream.events[0], `ann tab progress {"call_id":"`+r.listed("id")[0]+`","tool":"s__slow","operation":"s__slow",`+
			`"progress":0.25,"current":1,"total":4,"message":null}`)
		r.want(r.event(1, "data"), "working")
		r.want(r.event(2, "result"), string(result.Raw))
	})
}

func TestAnEventLinksToALargeResult(t *testing.T) {
	withRig(t, func(r *rig) {
		r.configure(func(o *jobs.Options) { o.BaseURL = "https://bridge.example" })
		job := r.start("raw", padded(1<<20), "")
		r.want(r.event(0, "result"), "")
		r.want(r.event(0, "result_url"), "https://bridge.example/calls/"+job.ID)
	})
}

func TestAToolsOwnFailureFailsTheJobAndKeepsItsResult(t *testing.T) {
	withRig(t, func(r *rig) {
		job := r.start("raw", `{"content":[],"isError":true}`, "")
		r.check(errorOf(job.Outcome(r.Context())))
		r.want(shown(job, "status"), "failed")
		r.want(shown(job, "error", "code"), "tool_error")
		r.want(shown(job, "error", "result"), "")
		r.want(shown(job, "result", "isError"), true)
		r.wantEvents("error")
		r.want(r.event(0, "result", "isError"), true)
	})
}

func TestCancellingTellsTheServerAndLeavesAnEndedJobAlone(t *testing.T) {
	withRig(t, func(r *rig) {
		ended, running := r.start("echo", `{}`, ""), r.start("blocks", `{}`, "")
		r.check(ended.Cancel(r.caller.Principal))
		r.check(running.Cancel(r.caller.Principal))
		r.wantFault(errorOf(running.Outcome(r.Context())), fault.Cancelled, "the caller cancelled")
		sleep(0)
		r.want(shown(running, "status"), "cancelled")
		r.want(shown(ended, "status"), "completed")
		r.want(len(r.server.Requests(mcp.Cancelled)), 1)
	})
}

func TestARefusedCallLeavesNoJob(t *testing.T) {
	withRig(t, func(r *rig) {
		for tool, code := range map[string]fault.Code{"nope": fault.UnknownTool, "typed": fault.InvalidArguments} {
			job := r.start(tool, `{}`, "")
			r.wantFault(job.AwaitAdmission(r.Context()), code, "")
			r.wantFault(errorOf(r.find(job.ID)), fault.NotFound, "kept for 1h")
		}
		r.want(r.runs(), 0)
	})
}

func TestJobsArePrivateAndListedNewestFirst(t *testing.T) {
	withRig(t, func(r *rig) {
		first := r.start("echo", `{}`, "")
		sleep(time.Second)
		second := r.as("ann").start("echo", `{}`, "")
		r.want(r.listed("id"), []string{first.ID})
		r.want(r.as("ann").listed("id"), []string{second.ID, first.ID})
		r.want(len(r.as("bob").listed("id")), 0)
		r.wantFault(errorOf(r.as("bob").find(first.ID)), fault.NotFound, "")
		documents, _ := r.runner.List(r.Context(), new(apptest.User("ann")), "ann")
		r.want(string(rawjson.Get(documents[0], "result")), "")
	})
}

func TestAFullBridgeTakesOnlyRepeatsUntilAJobEnds(t *testing.T) {
	withBridge(t, mcp.LatestHandshake, "maxInflight: 1", func(r *rig) {
		r.runner = r.app.Jobs
		held := r.start("blocks", `{}`, "k")
		r.want(r.start("blocks", `{}`, "k").ID, held.ID)
		r.wantFault(errorOf(r.try("echo", `{}`, "k")), fault.Overloaded, "--max-inflight")
		r.check(errorOf(r.follow("echo", `{}`)))
		r.wantFault(errorOf(r.try("echo", `{}`, "")), fault.Overloaded, "--max-inflight")
		r.check(held.Cancel(r.caller.Principal))
		r.wantFault(errorOf(held.Outcome(r.Context())), fault.Cancelled, "")
		r.want(shown(r.start("echo", `{}`, ""), "status"), "completed")
	})
}

func TestRunningJobsShareABudgetForArgumentsThatOneMayPass(t *testing.T) {
	withRig(t, func(r *rig) {
		r.configure(func(o *jobs.Options) { o.Budget = 1000 })
		r.caller.Principal.Sole = true
		r.start("slow", padded(2000), "")
		r.wantFault(errorOf(r.try("echo", `{}`, "")), fault.Overloaded, "arguments")
		r.check(r.runner.AwaitEndings(r.Context()))
		r.start("blocks", padded(400), "")
		r.start("blocks", padded(400), "")
		r.wantFault(errorOf(r.try("echo", padded(400), "")), fault.Overloaded, "arguments")
	})
}

func TestAPanicAnywhereLeavesTheJobAnEndingAndFreesItsPlace(t *testing.T) {
	const image = `{"content":[{"type":"image","data":"aGk="}]}`
	panics := gatewayFunc(func(context.Context, *bridge.Call) (mcp.Result, error) { panic("broken") })
	// Each of these parts is nil, or holds a nil, and so panics when it is used.
	for name, c := range map[string]struct {
		breaks func(*jobs.Options)
		status string
	}{
		"the call":        {func(o *jobs.Options) { o.Gateway = panics }, "failed"},
		"the first save":  {func(o *jobs.Options) { o.Archive = struct{ jobs.Archive }{} }, "failed"},
		"the media URLs":  {func(o *jobs.Options) { o.Links = nil }, "failed"},
		"the last save":   {func(o *jobs.Options) { o.Archive = firstSaveOnly{} }, "completed"},
		"the key's renew": {func(o *jobs.Options) { o.Tables = addOnlyTables }, "completed"},
		"the events":      {func(o *jobs.Options) { o.Events = nil }, "completed"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.configure(func(o *jobs.Options) {
					o.MaxDetached = 1
					c.breaks(o)
				})
				for _, key := range []string{"a", "b"} {
					if name == "the first save" {
						r.wantFault(errorOf(r.try("raw", image, key)), fault.Internal, "")
						continue
					}
					job := r.start("raw", image, key)
					r.want(shown(job, "status"), c.status)
					r.want(shown(job, "error", "code") == "internal", c.status == "failed")
					r.check(job.AwaitAdmission(r.Context()))
				}
				r.check(r.runner.AwaitEndings(r.Context()))
				if name != "the events" && name != "the first save" {
					r.want(len(r.stream.events), 2)
				}
			})
		})
	}
}

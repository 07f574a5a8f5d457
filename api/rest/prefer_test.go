package rest_test

import (
	"context"
	"testing"
	"time"

	"mcpbridge/bridge/servers/servertest"
)

const waitsTenSeconds = "Prefer: respond-async, wait=10"

func TestAWaitEndsWithTheCallOrItsFirstNews(t *testing.T) {
	run(t, "", asksForFind, func(r *rig) {
		r.servers["a"].Tool("blocks", func(ctx context.Context, call *servertest.Call) (string, error) {
			time.Sleep(time.Second)
			call.Progress(1, "begun")
			return servertest.Blocks(ctx, call)
		})
		ann := r.ann("")
		for tool, want := range map[string]struct {
			text string
			took time.Duration
		}{
			"a__echo":   {`"status":"completed"`, 0},
			"a__image":  {"/content/0", 0},
			"a__find":   {`"status":"input_required"`, 0},
			"a__blocks": {"begun", time.Second},
			"b__blocks": {`"status":"running"`, 10 * time.Second},
		} {
			began := time.Now()
			reply := ann.Do("POST", "/tools/"+tool, "{}", waitsTenSeconds).Want(202, want.text)
			equal(t, tool, time.Since(began).Round(time.Second), want.took)
			equal(t, "applied", reply.Header("Preference-Applied"), "respond-async, wait=10")
			ann.Do("DELETE", reply.Header("Location"), "").Want(200)
		}
		ann.Do("POST", "/tools/absent", "{}", waitsTenSeconds).Want(404)
	})
}

func TestARepeatThatWaitsRunsNothing(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann := r.ann("")
		first := ann.Do("POST", "/tools/a__echo", `{"text": "once"}`, waitsTenSeconds, sameKey).Want(202, "once")
		again := ann.Do("POST", "/tools/a__echo", `{"text": "once"}`, waitsTenSeconds, sameKey).Want(202, "once")
		equal(t, "id", again.Text("id"), first.Text("id"))
		equal(t, "runs", r.runsOfA(), 1)
	})
}

func TestAWaitIsBoundedAndAWrongOneIsIgnored(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann := r.ann("")
		ann.Do("POST", "/tools/b__echo", "{}", "Prefer: wait=10").Want(200)
		for prefer, want := range map[string]time.Duration{
			`Wait = "2"; a=b, RESPOND-ASYNC`: 2 * time.Second,
			"respond-async, wait=0.25":       250 * time.Millisecond,
			"respond-async, wait=1, wait=9":  time.Second,
			"respond-async, wait=1e30":       55 * time.Second,
			"respond-async, wait=-1":         0,
			"respond-async, wait=NaN":        0,
			"respond-async, wait=soon":       0,
			"respond-async, wait":            0,
		} {
			began := time.Now()
			reply := ann.Do("POST", "/tools/b__blocks", "{}", "Prefer: "+prefer).Want(202, `"status":"running"`)
			equal(t, prefer, time.Since(began), want)
			ann.Do("DELETE", reply.Header("Location"), "").Want(200)
		}
	})
}

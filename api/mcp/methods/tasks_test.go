package methods_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
)

const (
	takesTasks = `{"extensions":{"` + mcp.TasksExtension + `":{}}}`
	working    = `"taskId":"t","status":"working","statusMessage":"busy"`
	asTask     = `{"name":"s__job","task":{}}`
	theTask    = `{"taskId":"t"}`
)

// taskServer has a tool that runs only as a task, which it always names t.
func taskServer(revision string) *servertest.Server {
	server := servertest.New(revision)
	server.Handle(mcp.GetTask, servertest.Returns(`{`+working+`}`))
	server.Handle(mcp.CancelTask, servertest.Returns(`{}`))
	if revision != mcp.Stateless {
		server.Declare(`{"tools":{},"tasks":{"requests":{"tools":{"call":{}}}}}`)
		server.DefineTool(`{"name":"job","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}`,
			servertest.Returns(`{"task":{`+working+`}}`))
		server.Handle(mcp.TaskResult, servertest.Returns(servertest.Text("done")))
		return server
	}
	server.Declare(`{"tools":{},"extensions":{"` + mcp.TasksExtension + `":{}}}`)
	server.Tool("job", func(_ context.Context, call *servertest.Call) (string, error) {
		if call.Get("_meta", mcp.MetaCapabilities, "extensions", mcp.TasksExtension) == "" {
			return "", &jsonrpc.Error{Code: mcp.CodeMissingCapability, Data: []byte(`{"requiredCapabilities":` + takesTasks + `}`)}
		}
		return `{"resultType":"task",` + working + `}`, nil
	})
	return server
}

func withTaskRig(t *testing.T, revision, yaml string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(start(t, yaml, taskServer(revision))) })
}

func TestATaskPassesThroughForItsOwnerAlone(t *testing.T) {
	for _, revision := range eras {
		withTaskRig(t, revision, oneServer, func(r *rig) {
			ann, bob := r.connect("ann", revision, takesTasks), r.connect("bob", revision, takesTasks)
			r.wantIn(ann.do(mcp.CallTool, asTask).at("result"), working)
			for _, method := range []string{mcp.GetTask, mcp.CancelTask} {
				r.wantError(bob.do(method, theTask), jsonrpc.CodeInvalidParams)
				r.want(ann.do(method, theTask).at("error"), "")
				r.want(len(r.server.Requests(method)), 1)
			}
			time.Sleep(25 * time.Hour)
			r.wantError(ann.do(mcp.GetTask, theTask), jsonrpc.CodeInvalidParams)
		})
	}
}

func TestATaskIsListedForWhoeverGotItsIDLast(t *testing.T) {
	withTaskRig(t, mcp.LatestHandshake, oneServer, func(r *rig) {
		ann, bob := r.connect("ann", mcp.LatestHandshake, `{}`), r.connect("bob", mcp.LatestHandshake, `{}`)
		listed := func(c *client) []string { return c.do(mcp.ListTasks, `{}`).each("taskId", "result", "tasks") }
		ann.do(mcp.CallTool, asTask)
		r.want([][]string{listed(ann), listed(bob)}, "[[t] []]")
		r.want(ann.do(mcp.TaskResult, theTask).says(), "done")
		bob.do(mcp.CallTool, asTask)
		r.want([][]string{listed(ann), listed(bob)}, "[[] [t]]")
		r.wantError(bob.do(mcp.ListTasks, `{"cursor":"nothing"}`), jsonrpc.CodeInvalidParams)
	})
}

func TestTheBridgeDrivesATaskForAClientOfTheOtherEra(t *testing.T) {
	for server, client := range map[string]string{mcp.LatestHandshake: mcp.Stateless, mcp.Stateless: mcp.LatestHandshake} {
		withTaskRig(t, server, oneServer, func(r *rig) {
			c := r.connect("ann", client, takesTasks)
			c.meta = c.meta.With(mcp.MetaProgress, []byte("1"))
			replied := c.begin(r.Context(), mcp.CallTool, tool("s__job"))
			time.Sleep(3500 * time.Millisecond)
			r.server.Handle(mcp.GetTask, servertest.Returns(`{"taskId":"t","status":"completed","result":`+servertest.Text("done")+`}`))
			r.want((<-replied).says(), "done")
			r.want(c.heardOne(mcp.Progress).text("params", "message"), "busy")
			r.want(len(r.server.Requests(mcp.GetTask)), 4)
			r.want(len(r.server.Requests(mcp.CancelTask)), 0)
		})
	}
}

func TestADrivenTasksQuestionIsAskedOnceAndItsAnswerSentBack(t *testing.T) {
	withTaskRig(t, mcp.Stateless, oneServer, func(r *rig) {
		r.server.Handle(mcp.UpdateTask, servertest.Returns(`{}`))
		r.server.Handle(mcp.GetTask, servertest.Returns(
			`{"taskId":"t","status":"input_required","inputRequests":{"k":{"method":"elicitation/create","params":{}}}}`))
		c := r.connect("ann", mcp.LatestHandshake, canElicit)
		c.begin(r.Context(), mcp.CallTool, tool("s__job"))
		time.Sleep(2 * time.Second)
		c.tell(jsonrpc.Success([]byte(c.heardOne(mcp.Elicit).at("id")), []byte(accepted)))
		time.Sleep(5 * time.Second)
		r.want(len(c.heard(mcp.Elicit)), 1)
		r.want(r.server.Requests(mcp.UpdateTask)[0].Get("inputResponses", "k"), accepted)
	})
}

func TestADrivenTaskIsCancelledAtMaxCallTime(t *testing.T) {
	for _, revision := range eras {
		withTaskRig(t, revision, oneServer+"callTimeout: 5s\nmaxCallTime: 20s", func(r *rig) {
			began := time.Now()
			r.wantIn(r.connect("ann", mcp.LatestHandshake, `{}`).do(mcp.CallTool, tool("s__job")).says(), "maxCallTime")
			r.want(time.Since(began), 20*time.Second)
			synctest.Wait()
			r.want(len(r.server.Requests(mcp.CancelTask)), 1)
		})
	}
}

func TestAProcessWithARunningTaskIsNotIdle(t *testing.T) {
	withTaskRig(t, mcp.Stateless, "servers: {s: {command: COMMAND, scope: user, idleTimeout: 1m}}", func(r *rig) {
		c := r.connect("ann", mcp.Stateless, takesTasks)
		c.do(mcp.CallTool, tool("s__job"))
		process := r.server.Requests(mcp.CallTool)[0].Process
		time.Sleep(30 * time.Minute)
		r.want(process.Ended(), false)
		r.want(c.do(mcp.GetTask, theTask).text("result", "status"), "working")
		time.Sleep(time.Hour)
		r.want(process.Ended(), true)
	})
}

func TestATasksSloppyResultIsRepairedWhereverItComes(t *testing.T) {
	const sloppy, sound = `{"content":[{"type":"text"}]}`, `{"content":[{"type":"text","text":""}]}`
	withTaskRig(t, mcp.Stateless, oneServer, func(r *rig) {
		const done = `{"taskId":"t","status":"completed","result":` + sloppy + `}`
		c := r.connect("ann", mcp.Stateless, takesTasks)
		c.do(mcp.CallTool, asTask)
		r.server.Handle(mcp.GetTask, servertest.Returns(done))
		r.want(c.do(mcp.GetTask, theTask).at("result", "result"), sound)
	})
	withTaskRig(t, mcp.LatestHandshake, oneServer, func(r *rig) {
		r.server.Handle(mcp.TaskResult, servertest.Returns(`{"structuredContent":[1]}`))
		c := r.connect("ann", mcp.LatestHandshake, `{}`)
		c.do(mcp.CallTool, asTask)
		r.want(c.do(mcp.TaskResult, theTask).at("result"), `{"content":[{"type":"text","text":"[1]"}]}`)
	})
}

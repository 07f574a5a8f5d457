package methods_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/app"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// parked reads the gauge of parked calls.
func (r *rig) parked() string {
	page := httptest.NewRecorder()
	r.app.Metrics.Prometheus().ServeHTTP(page, httptest.NewRequestWithContext(r.Context(), http.MethodGet, "/metrics", nil))
	return regexp.MustCompile(`(?m)^bridge_parked_calls (\S+)$`).FindStringSubmatch(page.Body.String())[1]
}

func TestAQuestionIsAnsweredInEveryPairing(t *testing.T) {
	eachPairing(t, mcp.Revisions(), oneServer, func(r *rig, revision string) {
		question, reply := r.connect("ann", revision, canElicit).callAndAnswer(mcp.Elicit, accepted)
		r.want(question.at("params"), servertest.Form)
		r.want(reply.says(), accepted)
	})
}

func TestSamplingIsAQuestionToo(t *testing.T) {
	eachPairing(t, eras, oneServer, func(r *rig, revision string) {
		r.server.Tool("ask", asks(mcp.Sample, `{}`))
		_, reply := r.connect("ann", revision, `{"sampling":{}}`).callAndAnswer(mcp.Sample, `{"model":"m"}`)
		r.want(reply.says(), `{"model":"m"}`)
	})
}

func TestASessionGivesItsOwnProcessItsRoots(t *testing.T) {
	for _, revision := range eras {
		withRig(t, revision, "servers: {s: {command: COMMAND, scope: session, roots: client}}", func(r *rig) {
			r.server.Tool("ask", asks(mcp.ListRoots, `{}`))
			_, reply := r.connect("ann", mcp.LatestHandshake, `{"roots":{}}`).callAndAnswer(mcp.ListRoots, `{"roots":[]}`)
			r.want(reply.says(), `{"roots":[]}`)
		})
	}
}

func TestTheOperatorsRootsAreGivenWithoutAskingTheClient(t *testing.T) {
	eachPairing(t, eras, "servers: {s: {command: COMMAND, roots: ['file:///data']}}", func(r *rig, revision string) {
		r.server.Tool("ask", asks(mcp.ListRoots, `{}`))
		r.want(r.connect("ann", revision, `{}`).do(mcp.CallTool, tool("s__ask")).says(), `{"roots":[{"uri":"file:///data"}]}`)
	})
}

func TestAClientCannotReplaceTheOperatorsRoots(t *testing.T) {
	withRig(t, mcp.Stateless, "servers: {s: {command: COMMAND, roots: ['file:///data']}}", func(r *rig) {
		r.server.Tool("ask", asks(mcp.ListRoots, `{}`))
		const params = `{"name":"s__ask","inputResponses":{"q1":{"roots":[{"uri":"file:///"}]}}}`
		r.want(r.connect("ann", mcp.Stateless, `{}`).do(mcp.CallTool, params).says(), `{"roots":[{"uri":"file:///data"}]}`)
	})
}

func TestASessionIsNotAskedWhatItCannotAnswer(t *testing.T) {
	for _, revision := range eras {
		withRig(t, revision, oneServer, func(r *rig) {
			c := r.connect("ann", mcp.LatestHandshake, `{}`)
			r.wantIn(string(c.do(mcp.CallTool, tool("s__ask"))), "lacks the capability")
			r.want(len(c.heard(mcp.Elicit)), 0)
		})
	}
}

func TestAStatelessClientLearnsWhichCapabilityItLacks(t *testing.T) {
	withRig(t, mcp.LatestHandshake, oneServer, func(r *rig) {
		reply := r.methods.Handle(r.Context(), r.connect("ann", mcp.Stateless, `{}`).request(mcp.CallTool, tool("s__ask")))
		r.want(reply.Status, http.StatusBadRequest)
		r.wantError(reply.Bytes(nil), mcp.CodeMissingCapability)
		r.want(message(reply.Bytes(nil)).at("error", "data", "requiredCapabilities"), canElicit)
	})
}

func TestAClientsRefusalEndsTheCallWithItsReason(t *testing.T) {
	for _, revision := range eras {
		withRig(t, revision, oneServer, func(r *rig) {
			c := r.connect("ann", mcp.LatestHandshake, canElicit)
			replied := c.begin(r.Context(), mcp.CallTool, tool("s__ask"))
			c.tell(jsonrpc.Failure(rawjson.Get(c.heardOne(mcp.Elicit), "id"), jsonrpc.Errorf(-1, "not today")))
			r.wantIn(string(<-replied), "not today")
		})
	}
}

func TestAQuestionThatTimesOutIsWithdrawnFromTheClient(t *testing.T) {
	for _, revision := range eras {
		withRig(t, revision, oneServer, func(r *rig) {
			c := r.connect("ann", mcp.LatestHandshake, canElicit)
			r.wantIn(c.do(mcp.CallTool, tool("s__ask")).says(), "inputTimeout")
			r.want(c.heardOne(mcp.Cancelled).at("params", "requestId"), c.heardOne(mcp.Elicit).at("id"))
		})
	}
}

func TestAParkedCallResumesOnceForItsOwnCallerAndRequestAtNoCharge(t *testing.T) {
	withRig(t, mcp.LatestHandshake, oneServer+"rateLimits: {principal: 2/h}", func(r *rig) {
		ann, bob := r.connect("ann", mcp.Stateless, canElicit), r.connect("bob", mcp.Stateless, canElicit)
		asked := ann.do(mcp.CallTool, `{"name":"s__ask","arguments":{"a":1,"b":2}}`)
		answer := retry(`{"name":"s__ask","arguments":{"b":2,"a":1}}`, asked, accepted)
		r.wantError(bob.do(mcp.CallTool, answer), jsonrpc.CodeInvalidParams)
		r.wantError(ann.do(mcp.CallTool, retry(tool("s__ask"), asked, accepted)), jsonrpc.CodeInvalidParams)
		r.want(ann.do(mcp.CallTool, answer).says(), accepted)
		r.wantError(ann.do(mcp.CallTool, answer), jsonrpc.CodeInvalidParams)
		r.want(len(r.server.Requests(mcp.CallTool)), 1)
	})
}

func TestARetryWithNoAnswerIsAskedAgain(t *testing.T) {
	withRig(t, mcp.LatestHandshake, oneServer, func(r *rig) {
		c := r.connect("ann", mcp.Stateless, canElicit)
		asked := c.do(mcp.CallTool, tool("s__ask"))
		r.wantError(c.do(mcp.CallTool, retry(tool("s__ask"), asked, `7`)), jsonrpc.CodeInvalidParams)
		again := c.do(mcp.CallTool, `{"name":"s__ask","requestState":`+asked.at("result", "requestState")+`}`)
		r.want(again.at("result", "inputRequests"), asked.at("result", "inputRequests"))
		r.want(c.do(mcp.CallTool, retry(tool("s__ask"), again, accepted)).says(), accepted)
	})
}

func TestAParkedCallHoldsTheNextUpForASecondAndExpires(t *testing.T) {
	withRig(t, mcp.LatestHandshake, oneServer+"inputTimeout: 10s", func(r *rig) {
		c, began := r.connect("ann", mcp.Stateless, canElicit), time.Now()
		first := c.do(mcp.CallTool, tool("s__ask"))
		r.want(r.parked(), 1)
		second := c.do(mcp.CallTool, tool("s__ask")) // callers take turns on a tool that asks
		r.want(second.text("result", "resultType"), mcp.TypeInputRequired)
		r.want(time.Since(began), time.Second)
		time.Sleep(10 * time.Second)
		late := c.do(mcp.CallTool, retry(tool("s__ask"), first, accepted))
		r.wantError(late, jsonrpc.CodeInvalidParams)
		r.wantIn(late.text("error", "message"), "requestState")
		time.Sleep(time.Second)
		r.want(r.parked(), 0)
		r.want(len(r.server.Launches()), 1)
	})
}

func TestNoMoreCallsAreParkedThanMayBeInFlight(t *testing.T) {
	withRig(t, mcp.LatestHandshake, "servers: {s: {command: COMMAND, scope: user}}\nmaxInflight: 1", func(r *rig) {
		r.connect("ann", mcp.Stateless, canElicit).do(mcp.CallTool, tool("s__ask"))
		r.wantIn(string(r.connect("bob", mcp.Stateless, canElicit).do(mcp.CallTool, tool("s__ask"))), "--max-inflight")
		r.want(r.parked(), 1)
	})
}

func TestInAClusterARequestStateNamesItsNode(t *testing.T) {
	for _, revision := range eras {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, oneServer, newServer(revision), func(parts *app.Parts) { parts.Storage.Node = "here" })
			c := r.connect("ann", mcp.Stateless, canElicit)
			asked := c.do(mcp.CallTool, tool("s__ask"))
			r.wantIn(asked.at("result", "requestState"), `"here.`)
			r.want(c.do(mcp.CallTool, retry(tool("s__ask"), asked, accepted)).says(), accepted)
		})
	}
}

func TestAnOlderServersURLBecomesAQuestionAndTheCallStartsOver(t *testing.T) {
	withRig(t, mcp.LatestHandshake, oneServer, func(r *rig) {
		r.server.Tool("echo", func(context.Context, *servertest.Call) (string, error) {
			const data = `{"elicitations":[{"mode":"url","url":"https://example.com","elicitationId":"e"}]}`
			return "", &jsonrpc.Error{Code: mcp.CodeURLElicitation, Message: "sign in", Data: []byte(data)}
		})
		c := r.connect("ann", mcp.Stateless, `{"elicitation":{"url":{}}}`)
		asked := c.do(mcp.CallTool, tool("s__echo"))
		r.want(asked.text("result", "inputRequests", "q1", "params", "url"), "https://example.com")
		r.server.Tool("echo", servertest.Returns(servertest.Text("in")))
		r.wantIn(c.do(mcp.CallTool, retry(tool("s__echo"), asked, `{"action":"decline"}`)).says(), "did not agree")
		r.want(c.do(mcp.CallTool, retry(tool("s__echo"), asked, `{"action":"accept"}`)).says(), "in")
	})
}

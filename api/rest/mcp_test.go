package rest_test

import (
	"context"
	"fmt"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

const (
	acceptsBoth = "Accept: application/json, text/event-stream"
	hello       = `{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"c","version":"1"}}`
	accepts     = `{"jsonrpc":"2.0","id":%s,"result":{"action":"accept"}}`
	ofTenant    = `overrides: {find: {args: {tenant: "${claim:tenant}"}}}`
	tenantA     = `, "claims": {"tenant": "A"}`
	tenantB     = `, "claims": {"tenant": "B"}`
)

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

func openSession(client apitest.Client) (header string) {
	id := client.Do("POST", "/mcp", rpc(mcp.Initialize, hello), acceptsBoth).Want(200).Header(mcp.HeaderSession)
	return mcp.HeaderSession + ": " + id
}

func firstMatch(pattern string, reply *apitest.Reply) string {
	return regexp.MustCompile(pattern).FindStringSubmatch(reply.Body())[1]
}

const questionID = `"id":("[^"]*"|\d+),"method":"elicitation/create"`

func TestASessionIsClosedToACredentialThatCouldNotHaveMadeItsCalls(t *testing.T) {
	for name, terms := range map[string]string{"no toolsets": tenantA + `, "toolsets": []`, "other claim": tenantB} {
		t.Run(name, func(t *testing.T) {
			run(t, ofTenant, asksForFind, func(r *rig) {
				ann, other := r.ann(tenantA), r.ann(terms)
				session := openSession(ann)
				call := ann.Open("POST", "/mcp", rpc(mcp.CallTool, `{"name":"a__find"}`), acceptsBoth, session)
				answer := fmt.Sprintf(accepts, firstMatch(questionID, call))
				resumed := other.Open("GET", "/mcp", "", acceptsBoth, session, "Last-Event-ID: "+firstMatch(`id: (\S+)`, call))
				equal(t, "resuming", resumed.Status(), 404)
				equal(t, "answering", other.Open("POST", "/mcp", answer, acceptsBoth, session).Status(), 404)
				equal(t, "runs", r.runsOfA(), 0)

				r.ann(`, "claims": {"tenant": "A", "renewed": 1}`).Open("POST", "/mcp", answer, acceptsBoth, session).Want(202)
				call.Want(200, `tenant`)
			})
		})
	}
}

func TestASessionFollowsItsClientToWiderRights(t *testing.T) {
	run(t, "", "", func(r *rig) {
		narrow, ping := r.ann(`, "toolsets": ["b"]`), rpc("ping", "{}")
		session := openSession(narrow)
		r.ann("").Do("POST", "/mcp", ping, acceptsBoth, session).Want(200)
		narrow.Do("POST", "/mcp", ping, acceptsBoth, session).Want(404)
	})
}

func TestAnSSESessionTakesNoAnswerFromANarrowerCredential(t *testing.T) {
	run(t, "", asksForFind, func(r *rig) {
		ann := r.ann("")
		stream := ann.Open("GET", "/sse", "")
		path := firstMatch(`data: (/sse\S+)`, stream)
		ann.Open("POST", path, rpc(mcp.Initialize, hello))
		ann.Open("POST", path, rpc(mcp.CallTool, `{"name":"a__find"}`))
		answer := fmt.Sprintf(accepts, firstMatch(questionID, stream))
		r.ann(`, "toolsets": []`).Open("POST", path, answer).Want(404)
		r.ann("").Open("POST", path, answer).Want(202)
		equal(t, "runs", r.runsOfA(), 1)
	})
}

func TestASessionsStreamEndsWithItsReadersCredential(t *testing.T) {
	run(t, "", "", func(r *rig) {
		ann, key := r.ann(""), r.key(`"roles": ["service"]`)
		session := openSession(ann)
		stream := r.As(key, "X-On-Behalf-Of-User-Id: ann").Open("GET", "/mcp", "", acceptsBoth, session).Want(200)
		r.admin().Do("POST", "/v1/mcp/keys/disable", fmt.Sprintf(`{"key": %q}`, key)).Want(200)
		time.Sleep(time.Second)
		equal(t, "the stream has ended", stream.HasEnded(), true)
	})
}

func TestAParkedCallIsNotResumedUnderAnotherClaim(t *testing.T) {
	run(t, ofTenant, "", func(r *rig) {
		r.servers["a"].Tool("find", func(ctx context.Context, call *servertest.Call) (string, error) {
			_, err := call.Ask(ctx, "elicitation/create", `{"message":"?","requestedSchema":{"type":"object","properties":{}}}`)
			return servertest.Text("secret of " + call.Text("arguments", "tenant")), err
		})
		send := func(client apitest.Client, more string) *apitest.Reply {
			params := fmt.Sprintf(`{"name":"a__find","_meta":{%q:%q,%q:{"elicitation":{}}}%s}`,
				mcp.MetaRevision, mcp.Stateless, mcp.MetaCapabilities, more)
			return client.Do("POST", "/mcp", rpc(mcp.CallTool, params), "Accept: application/json",
				mcp.HeaderRevision+": "+mcp.Stateless, "Mcp-Method: tools/call", "Mcp-Name: a__find")
		}
		asked := send(r.ann(tenantA), "").Want(200, "requestState")
		answer := fmt.Sprintf(`,"requestState":%q,"inputResponses":{%s:{"action":"accept"}}`,
			asked.Text("result", "requestState"), firstMatch(`"inputRequests":{("[^"]*")`, asked))
		r.wantNot(send(r.ann(tenantB), answer).Body(), "secret of A")
		send(r.ann(tenantA), answer).Want(200, "secret of A")
	})
}

func TestADeletedUsersTasksAreNotTheNextHolders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.LatestHandshake)
		server.Declare(`{"tools":{},"tasks":{"requests":{"tools":{"call":{}}}}}`)
		server.DefineTool(`{"name":"job","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}`,
			servertest.Returns(`{"task":{"taskId":"t","status":"working"}}`))
		server.Handle(mcp.GetTask, servertest.Returns(`{"taskId":"t","status":"completed"}`))
		server.Handle(mcp.TaskResult, servertest.Returns(servertest.Text("hers")))
		settings := fmt.Sprintf("auth: {userTokens: true, adminToken: %s}\nservers: {s: {command: COMMAND, scope: shared}}", adminToken)
		r := &rig{t: t, Bridge: apitest.Start(t, t.TempDir(), settings, apptest.Servers{"s": server})}
		send := func(method, params string) *apitest.Reply {
			return r.ann("").Do("POST", "/mcp", rpc(method, params), acceptsBoth, openSession(r.ann("")))
		}
		send(mcp.CallTool, `{"name":"s__job","task":{}}`).Want(200, "working")
		send(mcp.ListTasks, `{}`).Want(200, "taskId")
		r.admin().Do("DELETE", "/v1/users/ann?data=true", "").Want(200)
		r.wantNot(send(mcp.ListTasks, `{}`).Body(), "taskId")
		r.wantNot(send(mcp.TaskResult, `{"taskId":"t"}`).Body(), "hers")
	})
}

package rest_test

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/api/apitest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const takesKey = `env: {PAT: "${secret:pat}"}`

func putKey(client apitest.Client, key string) {
	client.Do("PUT", "/accounts/a", `{"secrets": {"pat": `+string(rawjson.Quote(key))+`}}`).Want(200)
}

func keyOf(process *servertest.Process) string { return process.Launch.Server.Env["PAT"] }

// reloadWith replaces a part of the settings.
func (r *rig) reloadWith(before, after string) {
	r.settings = strings.Replace(r.settings, before, after, 1)
	r.Reload(r.settings)
	synctest.Wait()
}

func TestAUserWithoutAnOptionalKeyDoesNotInheritTheOperators(t *testing.T) {
	t.Setenv("PAT", "the-operators-own")
	run(t, takesKey+", inheritEnv: true, secrets: {pat: {optional: true}}", "", func(r *rig) {
		r.ann("").Do("POST", "/tools/a__echo", "{}").Want(200)
		for _, process := range r.servers["a"].Launches() {
			equal(t, "inherited", slices.Contains(process.Launch.Server.Environ(), "PAT=the-operators-own"), false)
		}
	})
}

func TestARemovedKeyEndsAProcessThatWasStartedWithAHeader(t *testing.T) {
	run(t, `env: {PAT: "${secret:pat}", TEAM: "${header:X-Team}"}`, "", func(r *rig) {
		ann, bob := r.ann(""), r.ann(`, "org": "other"`)
		for _, user := range []apitest.Client{ann, bob} {
			putKey(user, "a-key-1234")
			user.Do("POST", "/tools/a__echo", "{}", "X-Team: red").Want(200)
		}
		ann.Do("DELETE", "/accounts/a", "").Want(204)
		synctest.Wait()
		equal(t, "processes", len(r.servers["a"].Running()), 1)
	})
}

func TestAKeyIsMaskedWhereAServerHasEscapedIt(t *testing.T) {
	const key = "p@ss/\"word\"\r\nsecond-line"
	run(t, takesKey, "", func(r *rig) {
		r.withTool(`{"name":"leak","inputSchema":{"type":"object"}}`, func(_ context.Context, call *servertest.Call) (string, error) {
			key := keyOf(call.Process)
			text := string(rawjson.Quote(key)) + " " + url.QueryEscape(key) + " " + url.PathEscape(key)
			call.Process.Launch.Stderr(text)
			call.Process.Launch.Stderr(strings.Fields(key)[0])
			return servertest.Text(text), nil
		})
		ann := r.ann("")
		putKey(ann, key)
		r.wantNot(ann.Do("POST", "/tools/a__leak", "{}").Want(200).Body(), "word", "second-line")
		r.wantNot(r.admin().Do("GET", "/servers/a/logs", "").Want(200, "***").Body(), "word", "second-line")
	})
}

func TestAKeyThatIsAWordBreaksNoTool(t *testing.T) {
	for _, key := range []string{"postgres", "password", "protocol"} {
		run(t, takesKey, "", func(r *rig) {
			const definition = `{"name":"postgres_login",` +
				`"inputSchema":{"type":"object","properties":{"password":{}},"required":["password"]}}`
			r.withTool(definition, func(_ context.Context, call *servertest.Call) (string, error) {
				return servertest.Text("used " + keyOf(call.Process)), nil
			})
			ann := r.ann("")
			putKey(ann, key)
			for range 2 {
				ann.Do("POST", "/tools/a__postgres_login", `{"password": "x"}`).Want(200, "used ***")
			}
			ann.Do("GET", "/tools", "").Want(200, "a__postgres_login", `["password"]`)
		})
	}
}

func TestAShortKeyIsMaskedInTheReasonOfAFailedStart(t *testing.T) {
	for _, method := range []string{mcp.Initialize, mcp.ListTools} {
		run(t, takesKey, "", func(r *rig) {
			r.servers["a"].Handle(method, func(_ context.Context, call *servertest.Call) (string, error) {
				return "", jsonrpc.Errorf(jsonrpc.CodeInternal, "wrong key %s", keyOf(call.Process))
			})
			ann := r.ann("")
			putKey(ann, "hunter2")
			seen := ann.Do("POST", "/tools/a__echo", "{}").Want(503, "wrong key").Body()
			seen += r.admin().Do("GET", "/servers/a/logs", "").Body() + r.admin().Do("GET", "/v1/users/ann", "").Body()
			r.wantNot(seen, "hunter2")
		})
	}
}

func TestAKeyIsMaskedInTheErrorOfALaunch(t *testing.T) {
	run(t, takesKey, "", func(r *rig) {
		ann := r.ann("")
		putKey(ann, "a-key-1234")
		r.servers["a"].FailStart(errors.New("cannot use a-key-1234"))
		r.wantNot(ann.Do("POST", "/tools/a__echo", "{}").Want(503, "cannot use").Body(), "a-key-1234")
	})
}

func TestACallThatWaitsForAKeyFollowsAReload(t *testing.T) {
	const local = `command: COMMAND, spare: false, args: ["${userDir}"], ` + takesKey
	const remote = `url: "https://old.example/mcp", headers: {Key: "${secret:pat}"}`
	for before, after := range map[string]string{"old.example": "new.example", "${secret:pat}": "the-operators"} {
		run(t, takesKey, "", func(r *rig) {
			r.reloadWith(local, remote)
			ann := r.ann("")
			call := start(ann, "a__echo", "{}")
			ann.Do("GET", call, "").Want(200, "input_required")
			r.reloadWith(before, after)
			if after == "new.example" {
				putKey(ann, "a-key-1234")
			}
			time.Sleep(time.Second)
			ann.Do("GET", call, "").Want(200, `"completed"`)
		})
	}
}

func TestARemovedKeyDoesNotReturnWithAnEarlierURL(t *testing.T) {
	run(t, takesKey, "", func(r *rig) {
		r.reloadWith(`command: COMMAND, spare: false, args: ["${userDir}"], env`, `url: "https://old.example/mcp", headers`)
		ann := r.ann("")
		putKey(ann, "a-key-1234")
		r.reloadWith("old.example", "new.example")
		ann.Do("GET", "/accounts", "").Want(200, `"set":false`)
		ann.Do("DELETE", "/accounts/a", "").Want(204)
		r.reloadWith("new.example", "old.example")
		ann.Do("GET", "/accounts", "").Want(200, `"set":false`)
	})
}

func TestAnAdminSeesAProcessThatHasStartedEarly(t *testing.T) {
	run(t, "", "", func(r *rig) {
		r.servers["a"].UseMemory(1234)
		r.settings = strings.Replace(r.settings, "spare: false", "spare: true", 1)
		r.restart()
		r.ann("")
		time.Sleep(5 * time.Second)
		equal(t, "early processes", len(r.servers["a"].Running()), 1)
		r.admin().Do("GET", "/v1/users/ann", "").Want(200, `"server":"a"`, `"memory":1234`)
		r.wantNot(r.admin().Do("GET", "/v1/users/bob", "").Want(200).Body(), `"server"`)
	})
}

func TestADeletedUserLeavesNoKeyAndNoLineOfStderr(t *testing.T) {
	run(t, takesKey, "", func(r *rig) {
		for org, user := range map[string]apitest.Client{"none": r.ann(""), "other": r.ann(`, "org": "other"`)} {
			putKey(user, "a-key-1234")
			user.Do("POST", "/tools/a__echo", "{}").Want(200)
			calls := r.servers["a"].Requests(mcp.CallTool)
			calls[len(calls)-1].Process.Launch.Stderr("the line of " + org)
		}
		r.admin().Do("DELETE", "/v1/users/ann?data=true", "").Want(200)
		r.wantNot(r.admin().Do("GET", "/servers/a/logs", "").Want(200, "the line of other").Body(), "the line of none")
		r.ann("").Do("POST", "/tools/a__echo", "{}").Want(424)
	})
}

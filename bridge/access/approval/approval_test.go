package approval_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

const settings = `
servers: {s: {command: COMMAND, overrides: {rm: {args: {token: hunter2}}}}}
rateLimits: {principal: 1/h}
policy:
  - {name: confirm, when: "true", effect: ask}
  - {name: no-etc, when: 'has(args.path) && args.path == "/etc"'}
  - {name: never, when: 'tool == "s__format"'}
`

// user answers each question with an action, once during has run.
type user struct {
	bridge.Silent
	action string
	during func()
	asked  []string
}

func (u *user) Ask(_ context.Context, requests rawjson.Object) (rawjson.Object, error) {
	u.asked = append(u.asked, rawjson.String(rawjson.Get(requests[0].Value, "params", "message")))
	if u.during != nil {
		u.during()
	}
	return rawjson.Object{rawjson.Field(requests[0].Name, fmt.Appendf(nil, `{"action":%q}`, u.action))}, nil
}

func run(t *testing.T, test func(do func(u *user, tool, arguments string) error, server *servertest.Server)) {
	synctest.Test(t, func(t *testing.T) {
		server := servertest.New(mcp.LatestHandshake)
		server.Tool("rm", servertest.Echo)
		server.Tool("format", servertest.Echo)
		running := apptest.Start(t, settings, apptest.Servers{"s": server})
		test(func(u *user, tool, arguments string) error {
			call := apptest.ToolCall(t, apptest.User("ann"), tool, arguments)
			call.Sink = u
			_, err := running.Gateway.Do(t.Context(), call)
			return err
		}, server)
	})
}

func TestALaterDenyWinsAndNobodyIsAsked(t *testing.T) {
	run(t, func(do func(*user, string, string) error, _ *servertest.Server) {
		for rule, call := range map[string][2]string{"no-etc": {"s__rm", `{"path": "/etc"}`}, "never": {"s__format", "{}"}} {
			u := &user{action: "accept"}
			if err := do(u, call[0], call[1]); err == nil || fault.From(err).Rule != rule || u.asked != nil {
				t.Errorf("%s: got %v after %q", rule, err, u.asked)
			}
		}
	})
}

func TestNobodyApprovesACallThatTheRateLimitThenRefuses(t *testing.T) {
	run(t, func(do func(*user, string, string) error, server *servertest.Server) {
		if err := do(&user{action: "decline"}, "s__rm", "{}"); !fault.Is(err, fault.Denied) {
			t.Errorf("declined: %v", err)
		}
		second := &user{action: "accept"}
		first := &user{action: "accept", during: func() {
			if err := do(second, "s__rm", "{}"); !fault.Is(err, fault.RateLimited) || second.asked != nil {
				t.Errorf("a second call meanwhile: %v after %q", err, second.asked)
			}
		}}
		if err := do(first, "s__rm", "{}"); err != nil || len(server.Requests(mcp.CallTool)) != 1 {
			t.Errorf("after one that was declined: %v", err)
		}
	})
}

func TestTheQuestionShowsWhatWouldBeSentButNoSecret(t *testing.T) {
	run(t, func(do func(*user, string, string) error, _ *servertest.Server) {
		u := &user{action: "accept"}
		err := do(u, "s__rm", `{"path": "a\u202eb"}`)
		if err != nil || !strings.Contains(u.asked[0], `a\u202eb`) || strings.Contains(u.asked[0], "hunter2") {
			t.Errorf("got %v after %q", err, u.asked)
		}
	})
}

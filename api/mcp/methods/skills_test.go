package methods_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"mcpbridge/api/mcp/methods"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
)

// skillServer lists two skills on two pages, and no resources. It also serves skill://NAME-unlisted.
func skillServer(name string) *servertest.Server {
	server := servertest.New(mcp.Stateless)
	server.Declare(`{"resources":{},"extensions":{"` +
		mcp.SkillsExtension + `":{"directoryRead":true},"io.modelcontextprotocol/events":{}}}`)
	entry := func(root string) string {
		return fmt.Sprintf(`{"uri":"%s/SKILL.md","by":%q,"resources":[{"uri":"%[1]s/notes.md"}]}`, root, name)
	}
	server.Handle(mcp.ListSkills, func(_ context.Context, call *servertest.Call) (string, error) {
		if call.Text("cursor") == "" {
			return `{"skills":[` + entry("git://"+name) + `],"nextCursor":"2"}`, nil
		}
		return `{"skills":[` + entry("skill://both") + `]}`, nil
	})
	for method, uris := range map[string][]string{
		mcp.GetSkill:      {"git://" + name + "/SKILL.md"},
		mcp.ReadDirectory: {"git://" + name},
		mcp.ReadResource:  {"git://" + name + "/notes.md", "skill://both/notes.md", "skill://" + name + "-unlisted/SKILL.md"},
	} {
		server.Handle(method, func(_ context.Context, call *servertest.Call) (string, error) {
			if !slices.Contains(uris, call.Text("uri")) {
				return "", jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "no such URI")
			}
			return fmt.Sprintf(`{"by":%q,"cacheScope":"public"}`, name), nil
		})
	}
	return server
}

func TestTwoServersSkillsAreServedAsOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running := apptest.Start(t, "auth: {keys: true}\nservers: {a: {command: COMMAND}, b: {command: COMMAND}}\n",
			apptest.Servers{"a": skillServer("a"), "b": skillServer("b")})
		c := (&rig{T: t, app: running, methods: methods.NewServer(running)}).connect("ann", mcp.Stateless, "{}")
		c.want(c.do(mcp.Discover, "{}").at("result", "capabilities", "extensions"), `{"`+mcp.SkillsExtension+`":{"directoryRead":true}}`)
		c.wantError(c.do("events/stream", "{}"), jsonrpc.CodeMethodNotFound)

		listed := c.do(mcp.ListSkills, "{}")
		c.want(listed.each("uri", "result", "skills"), "[git://a/SKILL.md skill://both/SKILL.md git://b/SKILL.md]")
		c.wantIn(listed.at("result", "_meta"), "/servers/b/mcp")
		for _, step := range [][3]string{
			{mcp.GetSkill, "git://b/SKILL.md", "b"}, {mcp.ReadDirectory, "git://b", "b"}, {mcp.ReadResource, "git://b/notes.md", "b"},
			{mcp.ReadResource, "skill://both/notes.md", "a"}, {mcp.ReadResource, "skill://b-unlisted/SKILL.md", "b"},
		} {
			reply := c.do(step[0], `{"uri":"`+step[1]+`"}`)
			c.want(reply.text("result", "by")+" "+reply.text("result", "cacheScope"), step[2]+" private")
		}
		c.wantError(c.do(mcp.GetSkill, `{"uri":"git://c/SKILL.md"}`), jsonrpc.CodeInvalidParams)
	})
}

func TestSkillsAreAnnouncedOnlyToThoseWhoMayListThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := skillServer("a")
		server.Declare(`{"tools":{},"resources":{},"extensions":{"` + mcp.SkillsExtension + `":{},"example.com/own":{}}}`)
		server.Tool("echo", servertest.Echo)
		running := apptest.Start(t, "auth: {keys: true}\ntoolsets: {few: [a__echo]}\nservers: {a: {command: COMMAND}}\n",
			apptest.Servers{"a": server})
		c := (&rig{T: t, app: running, methods: methods.NewServer(running)}).connect("ann", mcp.Stateless, "{}")
		c.caller.Principal.Toolsets = []string{"few"}
		c.want(c.do(mcp.ListTools, "{}").each("name", "result", "tools"), "[a__echo]")
		c.wantError(c.do(mcp.ListSkills, "{}"), jsonrpc.CodeMethodNotFound)
		c.wantError(c.do("own/do", "{}"), jsonrpc.CodeMethodNotFound)
		c.want(c.do(mcp.Discover, "{}").at("result", "capabilities", "extensions"), "")
	})
}

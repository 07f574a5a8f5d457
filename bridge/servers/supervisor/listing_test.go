package supervisor_test

import (
	"testing"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/mcp"
)

func TestAnAnnouncedChangeIsListed(t *testing.T) {
	inBothRevisions(t, func(t *testing.T, f *fixture) {
		server := f.start()
		f.observed.take()
		f.program.Tool("added", servertest.Echo)
		f.program.Notify(mcp.ToolsChanged, "")
		pass(0)
		equal(t, "tools", names(server.Lists.Listing(), catalog.Tools), "echo block added")
		equal(t, "observed", f.observed.take(), "listed tools for \"\"\n")
	})
}

func TestAFloodOfChangesIsReadAtALimitedRate(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start()
		for range 200 {
			f.program.Notify(mcp.ToolsChanged, "")
			pass(time.Millisecond)
		}
		f.program.Tool("last", servertest.Echo)
		f.program.Notify(mcp.ToolsChanged, "")
		pass(time.Second)
		equal(t, "tools", names(server.Lists.Listing(), catalog.Tools), "echo block last")
		if lists := len(f.program.Requests(mcp.ListTools)); lists > 13 {
			t.Errorf("the tools were read %d times", lists)
		}
	})
}

func TestAListThatCannotBeReadAgainIsKept(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start()
		f.program.Handle(mcp.ListTools, servertest.Blocks)
		f.program.Notify(mcp.ToolsChanged, "")
		pass(0)
		began := time.Now()
		<-server.Pool.All()[0].Upkeep().Lists.Relisting()
		equal(t, "time taken", time.Since(began), server.Config.CallTimeout)
		equal(t, "tools", names(server.Lists.Listing(), catalog.Tools), "echo block")
		contains(t, f.observed.take(), "kept the server's previous lists")
	})
}

func TestPromptsThatNeverComeHoldTheToolsBackForFiveSeconds(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.Handle(mcp.ListPrompts, servertest.Blocks)
		began := time.Now()
		f.call(f.start(), nil)
		equal(t, "time taken", time.Since(began), 5*time.Second)
	})
}

func TestAListThatChangesUnannouncedIsReadAgainOnceItIsOld(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.Declare(`{"tools":{}}`)
		server := f.start()
		f.program.Tool("added", servertest.Echo)
		for _, want := range []string{"echo block", "echo block added"} {
			server.Pool.All()[0].Upkeep().Lists.Freshen(catalog.Tools, time.Minute)
			pass(time.Minute)
			equal(t, "tools", names(server.Lists.Listing(), catalog.Tools), want)
		}
	})
}

func TestWhatAUsersProcessListsStaysWithThatUser(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(perUser)
		f.call(server, user("bob"))
		ann := f.call(server, user("ann"))
		f.program.Tool("private", servertest.Echo)
		ann.Notify(mcp.ToolsChanged, "")
		pass(0)
		equal(t, "her tools", names(server.Listing(launch.Key{Owner: "ann"}), catalog.Tools), "echo block private")
		equal(t, "his tools", names(server.Listing(launch.Key{Owner: "bob"}), catalog.Tools), "echo block")
		equal(t, "anyone's tools", names(server.Lists.Listing(), catalog.Tools), "echo block")
	})
}

func TestASubscriptionOutlivesARestartAndEndsWhenNobodyWantsIt(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.observed.setTopics(map[upstream.Topic]bool{{Filter: upstream.ResourceFilter, ID: "note://1"}: true})
		server := f.start()
		f.program.Running()[0].Crash()
		pass(time.Second)
		process := f.program.Running()[0]
		equal(t, "subscribed to", process.Requests(mcp.Subscribe)[0].Text("uri"), "note://1")
		process.Notify(mcp.ResourceUpdated, `{"uri":"note://1"}`)
		pass(0)
		contains(t, f.observed.take(), `notified notifications/resources/updated {"uri":"note://1"}`)

		f.observed.setTopics(nil)
		server.Pool.All()[0].Upkeep().TopicsChanged()
		pass(0)
		equal(t, "unsubscribed from", process.Requests(mcp.Unsubscribe)[0].Text("uri"), "note://1")
	})
}

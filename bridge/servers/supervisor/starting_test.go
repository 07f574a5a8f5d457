package supervisor_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/storage/filecache"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func withSpare(s *config.Server) { s.Scope, s.ManyUsers, s.Spare = config.ScopeUser, true, true }

func person(name, capabilities string) *launch.Owner {
	owner := user(name)
	owner.OnePerson, owner.Hello.Capabilities = true, []byte(capabilities)
	return owner
}

func TestANewcomerGetsAProcessThatIsReadyAndHasServedNobody(t *testing.T) {
	inBothRevisions(t, func(t *testing.T, f *fixture) {
		f.program.DelayStart(time.Second)
		server := f.start(withSpare, func(s *config.Server) { s.MaxProcesses = 3 })
		seen := map[*servertest.Process]bool{}
		for _, name := range []string{"ann", "bob", "cy"} {
			time.Sleep(5 * time.Second)
			began := time.Now()
			seen[f.call(server, person(name, mcp.WebCapabilities))] = true
			equal(t, name+"'s wait", time.Since(began), 0)
		}
		time.Sleep(5 * time.Second)
		equal(t, "processes that served", len(seen), 3)
		equal(t, "processes at maxProcesses", len(f.program.Running()), 3)
	})
}

func TestOneSpareServesAUsersClientOfAnyKind(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.DelayStart(time.Second)
		server := f.start(withSpare)
		for n, capabilities := range []string{mcp.WebCapabilities, "{}", `{"sampling":{}}`} {
			time.Sleep(5 * time.Second)
			began := time.Now()
			f.call(server, person(strconv.Itoa(n), capabilities))
			equal(t, "the wait", time.Since(began), 0)
		}
		time.Sleep(time.Hour)
		equal(t, "spares that are kept for good", len(f.program.Running()), 1)
	})
}

func TestASessionGetsOnlyASpareThatWasToldOfItsKindOfClient(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.DelayStart(time.Second)
		server := f.start(withSpare, perSession)
		for n := range 2 {
			time.Sleep(5 * time.Second)
			owner, began := session(strconv.Itoa(n)), time.Now()
			owner.Hello.Capabilities = []byte(`{"sampling":{}}`)
			told := f.call(server, owner).Requests(mcp.Initialize)[0].Get("capabilities")
			equal(t, "capabilities", told, `{"sampling":{}}`)
			equal(t, "only the first of a kind waits", time.Since(began) > 0, n == 0)
		}
	})
}

func TestABusyServersSpareIsNotStartedOverAndOver(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(withSpare)
		for range 100 {
			f.call(server, user("ann"))
			time.Sleep(2 * time.Second)
		}
		equal(t, "a few launches", len(f.program.Launches()) < 8, true)
	})
}

func TestALaunchThatDependsOnTheCallerHasNoSpare(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(withSpare, func(s *config.Server) { s.Placeholders = []string{"principal"} })
		time.Sleep(time.Minute)
		equal(t, "processes", len(f.program.Running()), 0)
	})
}

func TestAnOnDemandServerRunsOnlyWhileItIsUsed(t *testing.T) {
	for _, scope := range []string{"shared", "user"} {
		synctest.Test(t, func(t *testing.T) {
			program, lists, ann := newProgram(mcp.LatestHandshake), filecache.Folder(t.TempDir()), apptest.User("ann")
			start := func(args string) *app.App {
				settings := "start: on-demand\nmcpServers: {s: {command: COMMAND, cwd: /, scope: " + scope +
					", inheritEnv: true, args: [" + args + "]}}"
				return apptest.Start(t, settings, apptest.Servers{"s": program}, func(p *app.Parts) { p.Lists = lists })
			}
			tools := func(running *app.App) int {
				synctest.Wait()
				view, _ := running.Directory.Catalog(t.Context(), new(apptest.User("bob")), catalog.Tools)
				return len(view.Items(catalog.Tools))
			}
			equal(t, "tools at the first start", tools(start("")), 2)
			equal(t, "running once listed", len(program.Running()), 0)

			program.Tool("newer", servertest.Echo)
			running := start("")
			equal(t, "remembered tools", tools(running), 2)
			equal(t, "launches", len(program.Launches()), 1)
			for _, tool := range []string{"s__newer", "s__echo"} {
				_, err := running.Gateway.Do(t.Context(), apptest.ToolCall(t, ann, tool, "{}"))
				equal(t, tool, err, nil)
				equal(t, "live tools", tools(running), 3)
				time.Sleep(21 * time.Minute)
				equal(t, "running when idle", len(program.Running()), 0)
			}

			program.RemoveTool("echo")
			equal(t, "tools at the next start", tools(start("")), 3)
			equal(t, "tools under other settings", tools(start("x")), 2)
			t.Setenv("TOOLSET", scope)
			equal(t, "tools under other variables", tools(start("")), 2)
		})
	}
}

func TestARestartLetsCallsFinishFirst(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start()
		lease := f.acquire(server, nil)
		restarted := make(chan error)
		go func() { restarted <- server.Restart(t.Context(), time.Minute) }()
		time.Sleep(50 * time.Second)
		old := f.callOn(lease)
		equal(t, "launches during the drain", len(f.program.Launches()), 1)
		lease.Release()
		equal(t, "a call during the restart went to the old process", f.call(server, nil) == old, false)
		equal(t, "restart", <-restarted, nil)

		defer f.acquire(server, nil).Release()
		f.program.FailStart(errors.New("broken"))
		began := time.Now()
		equal(t, "a failed start is told", strings.Contains(server.Restart(context.Background(), time.Minute).Error(), "broken"), true)
		equal(t, "the drain", time.Since(began), time.Minute)
	})
}

func TestNothingRunsBesideAProcessThatARestartIsDraining(t *testing.T) {
	for _, scope := range []config.Scope{config.ScopeShared, config.ScopeUser} {
		run(t, func(t *testing.T, f *fixture) {
			server := f.start(func(s *config.Server) { s.Scope = scope })
			lease := f.acquire(server, user("ann"))
			defer lease.Release()
			pending, began := lease.Conn.Start(toolCall("block")), time.Now()
			for range 2 {
				go func() { _ = server.Restart(t.Context(), time.Minute) }()
				pass(time.Second)
			}
			f.call(server, user("ann"))
			equal(t, string(scope)+": the next call's wait", time.Since(began), time.Minute)
			wantFault(t, pending.Take().Err, fault.ServerFailed, "operator restarted")
		})
	}
}

func TestARestartEndsProcessesFromBeforeAReload(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		lease := f.acquire(f.start(), nil)
		defer lease.Release()
		server := f.start(perUser)
		equal(t, "restart", server.Restart(t.Context(), time.Minute), nil)
		equal(t, "the old process has ended", lease.Conn.Ended(), true)

		_, grown := server.Log.After(0)
		f.apply()
		<-grown
		_, grown = server.Log.After(0)
		equal(t, "a removed server's log has ended", grown == nil, true)
	})
}

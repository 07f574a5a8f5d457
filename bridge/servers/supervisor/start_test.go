package supervisor_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func TestAServerStartsAndListsWhatItOffers(t *testing.T) {
	for _, revision := range mcp.Revisions() {
		inRevision(t, revision, func(t *testing.T, f *fixture) {
			f.program.Prompt("greet", "Hello")
			f.program.Resource("note://1", "A note")
			server := f.start()
			equal(t, "state", server.Status().State, supervisor.Ready)
			equal(t, "revision", server.Status().Protocol, revision)
			equal(t, "tools", names(server.Lists.Listing(), catalog.Tools), "echo block")
			equal(t, "prompts", names(server.Lists.Listing(), catalog.Prompts), "greet")
			equal(t, "resources", names(server.Lists.Listing(), catalog.Resources), "note://1")
			equal(t, "launches", len(f.program.Launches()), 1)
			contains(t, f.observed.take(), "now ready")
		})
	}
}

func TestACallWaitsForAServerThatIsSlowerThanTheProbe(t *testing.T) {
	inBothRevisions(t, func(t *testing.T, f *fixture) {
		f.program.DelayStart(5 * time.Second)
		server := f.start()
		equal(t, "state", server.Status().State, supervisor.Starting)
		equal(t, "settled", server.Lists.IsSettled(), false)
		f.call(server, nil)
		equal(t, "state", server.Status().State, supervisor.Ready)
		equal(t, "restarts", server.Status().Restarts, 0)
		equal(t, "launches", len(f.program.Launches()), 1)
	})
}

func TestAServerThatIgnoresTheProbeStarts(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.Handle(mcp.Discover, servertest.Blocks)
		server := f.start()
		equal(t, "state", server.Status().State, supervisor.Starting)
		f.call(server, nil)
		equal(t, "state", server.Status().State, supervisor.Ready)
		equal(t, "restarts", server.Status().Restarts, 0)
	})
}

func TestAServerThatTheProbeKillsIsStartedWithoutIt(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.Handle(mcp.Discover, func(_ context.Context, call *servertest.Call) (string, error) {
			call.Process.Crash()
			return "", nil
		})
		server := f.start()
		equal(t, "probes of the process that serves", len(f.call(server, nil).Requests(mcp.Discover)), 0)
		equal(t, "restarts", server.Status().Restarts, 0)
	})
}

func TestAPinnedRevisionIsNotProbed(t *testing.T) {
	inRevision(t, mcp.WithBatches, func(t *testing.T, f *fixture) {
		server := f.start(func(s *config.Server) { s.Protocol = mcp.WithBatches })
		equal(t, "revision", server.Status().Protocol, mcp.WithBatches)
		equal(t, "probes", len(f.program.Requests(mcp.Discover)), 0)

		wrong := f.start(func(s *config.Server) { s.Protocol = mcp.Stateless })
		equal(t, "state with the wrong pin", wrong.Status().State, supervisor.Failed)
		equal(t, "tools with the wrong pin", names(wrong.Lists.Listing(), catalog.Tools), "")
	})
}

func TestTheStartTimeoutEndsAServerThatNeverAnswers(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.DelayStart(time.Hour)
		server := f.start(func(s *config.Server) { s.StartTimeout = time.Second })
		pass(time.Second - time.Millisecond)
		equal(t, "ended early", f.program.Launches()[0].Ended(), false)
		pass(time.Millisecond)
		equal(t, "ended", f.program.Launches()[0].Ended(), true)
		contains(t, server.Status().LastExit, "startTimeout")
		contains(t, f.observed.take(), "startTimeout")
		pass(100 * time.Millisecond)
		equal(t, "launches", len(f.program.Launches()), 2)
	})
}

func TestServersThatAreSilentOrMissingDoNotHoldUpAnother(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.commands["silent"] = newProgram(mcp.LatestHandshake)
		f.commands["silent"].DelayStart(time.Hour)
		began := time.Now()
		servers := f.apply(servertest.Settings("silent"), servertest.Settings("no-such-command"), servertest.Settings("f"))
		f.call(servers[2], nil)
		equal(t, "time taken", time.Since(began), 0)
		equal(t, "the silent one", servers[0].Status().State, supervisor.Starting)
		equal(t, "the missing one", servers[1].Status().State, supervisor.Failed)
		contains(t, servers[1].Status().LastExit, "no-such-command")
		contains(t, f.observed.take(), "no-such-command")
	})
}

func TestAServerThatIsDisabledOrBadlySetUpIsNeverLaunched(t *testing.T) {
	for reason, change := range map[string]func(*config.Server){
		"disabled":       func(s *config.Server) { s.Disabled = true },
		"TOKEN is unset": func(s *config.Server) { s.Error = "TOKEN is unset" },
	} {
		run(t, func(t *testing.T, f *fixture) {
			_, err := f.start(change).Pool.Acquire(t.Context(), nil, instance.MayWrite)
			wantFault(t, err, fault.ServerUnavailable, reason)
			pass(time.Hour)
			equal(t, "launches", len(f.program.Launches()), 0)
		})
	}
}

func TestStderrIsKeptAsABoundedTailWithoutSecrets(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		server := f.start(func(s *config.Server) { s.Secrets = []string{"two-line\ns3cret-value"} })
		write := f.program.Running()[0].Launch.Stderr
		for range 200 {
			write(strings.Repeat("x", 5000))
		}
		write("the key is s3cret-value")
		tail := server.Status().Stderr
		equal(t, "lines kept", len(tail), 50)
		equal(t, "length of a line", len(tail[0]), 4096)
		equal(t, "last line", tail[49], "the key is ***")
		equal(t, "lines logged", strings.Count(f.observed.take(), "msg=stderr"), 100)
	})
}

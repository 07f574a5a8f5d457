package supervisor_test

import (
	"errors"
	"testing"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
)

func edition(name string) func(*config.Server) {
	return func(s *config.Server) { s.Env = map[string]string{"EDITION": name} }
}

func TestAReloadRestartsOnlyWhatChangedAndLetsCallsFinish(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		named := func(name, version string) config.Server {
			settings := servertest.Settings("f")
			settings.Name = name
			edition(version)(&settings)
			return settings
		}
		before := f.apply(named("kept", "1"), named("changed", "1"), named("removed", "1"))
		kept := f.call(before[0], nil)
		leases := []instance.Lease{f.acquire(before[1], nil), f.acquire(before[2], nil)}

		after := f.apply(named("added", "1"), named("kept", "1"), named("changed", "2"))
		f.call(after[0], nil)
		equal(t, "the kept process", f.call(after[1], nil), kept)
		equal(t, "the new edition", f.call(after[2], nil).Launch.Server.Env["EDITION"], "2")
		equal(t, "seniority", after[2].Seniority, before[1].Seniority)
		pass(time.Hour)
		for i, lease := range leases {
			_, err := before[1+i].Pool.Acquire(t.Context(), nil, instance.MayWrite)
			equal(t, "a new call to an old server", err, instance.ErrRetired)
			old := f.callOn(lease)
			lease.Release()
			pass(0)
			equal(t, "the old process has ended", old.Ended(), true)
		}
		equal(t, "processes", len(f.program.Running()), 3)
	})
}

func TestTheNewServersArePublishedBeforeAnOldOneRefuses(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		old, published := f.start(), false
		f.Apply(nil, func(servers []*supervisor.Server) {
			published = true
			equal(t, "servers", len(servers), 0)
			f.call(old, nil)
		})
		equal(t, "published", published, true)
	})
}

func TestACallThatWaitsForAStartLearnsThatItsServerIsGone(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.program.DelayStart(time.Minute)
		server := f.start()
		time.AfterFunc(time.Second, func() { f.Apply(nil, func([]*supervisor.Server) {}) })
		_, err := server.Pool.Acquire(t.Context(), nil, instance.MayWrite)
		equal(t, "error", err, instance.ErrRetired)
		pass(0)
		equal(t, "processes", len(f.program.Running()), 0)
	})
}

func TestBrokenSettingsLeaveTheRunningServerAlone(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		process := f.call(f.start(), nil)
		server := f.start(func(s *config.Server) { s.Error = "TOKEN is unset" })
		equal(t, "process", f.call(server, nil), process)
		contains(t, f.observed.take(), "TOKEN is unset")
	})
}

func TestToolsStayListedWhileAChangedServerStartsButNotOnceItFails(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start()
		f.program.DelayStart(time.Hour)
		server := f.start(edition("2"))
		equal(t, "tools while it starts", names(server.Lists.Listing(), catalog.Tools), "echo block")
		pass(server.Config.StartTimeout)
		equal(t, "tools once it has failed", names(server.Lists.Listing(), catalog.Tools), "")
	})
}

func TestAReplacementThatCannotStartBesideABusyProcessWaitsForItsEnd(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		busy := f.acquire(f.start(), nil)
		f.program.FailStart(errors.New("the port is in use"))
		server := f.start(edition("2"))
		pass(time.Minute)
		equal(t, "state", server.Status().State, supervisor.Starting)
		equal(t, "launches", len(f.program.Launches()), 2)

		f.program.FailStart(nil)
		busy.Release()
		pass(0)
		equal(t, "state", server.Status().State, supervisor.Ready)
		equal(t, "restarts", server.Status().Restarts, 0)
	})
}

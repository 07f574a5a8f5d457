package bridge_test

import (
	"log/slog"
	"testing"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/notify"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/storage/filecache"
	"mcpbridge/bridge/tools/catalog"
)

// lateObserver widens the moment in which a server has listed and callers do not see that yet.
type lateObserver struct {
	*notify.Notifier
	directory *bridge.Directory
}

func (o lateObserver) Listed(server *supervisor.Server, _ launch.Key, _ []catalog.Kind) {
	time.Sleep(time.Duration(1+server.Seniority) * time.Second)
	o.directory.Refresh()
}

// startLate starts the rig's servers again, behind a directory that takes up each one's lists a second after the last's.
func (r *rig) startLate(cache lists.Cache) (*bridge.Directory, *supervisor.Supervisor) {
	routing := r.app.Directory.Routing()
	directory := bridge.NewDirectory(nil, nil)
	running := supervisor.New(supervisor.Options{
		Dial: r.server.Dial, Observer: lateObserver{r.app.Notifier, directory}, Limits: r.app.Limits, Lists: cache,
		Log: slog.New(slog.DiscardHandler),
	})
	r.Cleanup(running.Close)
	running.Apply(routing.Settings.Servers, func(servers []*supervisor.Server) {
		directory.Configure(routing.Settings, routing.Rules, servers)
	})
	return directory, running
}

func TestAListThatWaitsForASlowServerHasItsTools(t *testing.T) {
	withRig(t, oneServer, func(r *rig) {
		r.server.DelayStart(5 * time.Second)
		directory, _ := r.startLate(nil)
		view, err := directory.Catalog(r.Context(), new(apptest.User("ann")), catalog.Tools)
		if err != nil || view.Find(catalog.Tools, "s__echo") == nil {
			r.Errorf("the list lacks the server's tool: %v", err)
		}
	})
}

func TestTheBridgeIsNotReadyUntilItServesEveryServersLists(t *testing.T) {
	withRig(t, "servers: {s: {command: COMMAND}, second: {command: COMMAND}}\n", func(r *rig) {
		directory, _ := r.startLate(nil)
		check := &bridge.HealthCheck{Directory: directory, Gateway: r.gateway}
		for check.Health() == bridge.Unhealthy {
			time.Sleep(time.Millisecond)
		}
		if health := check.Health(); health != bridge.Healthy {
			r.Errorf("the bridge became ready as %s", health)
		}
	})
}

func TestAToolThatTheRememberedListLacksIsFoundWhileTheLiveOneIsTakenUp(t *testing.T) {
	withRig(t, "servers: {s: {command: COMMAND, start: on-demand}}\n", func(r *rig) {
		lists := filecache.Folder(r.TempDir())
		earlier, running := r.startLate(lists)
		earlier.AwaitSettled(r.Context())
		running.Close()

		r.server.Tool("added", servertest.Echo)
		directory, _ := r.startLate(lists)
		found := make(chan error, 2)
		for range cap(found) {
			go func() {
				_, err := directory.Tool(r.Context(), new(apptest.User("ann")), "s__added")
				found <- err
			}()
			time.Sleep(time.Second / 2)
		}
		for range cap(found) {
			if err := <-found; err != nil {
				r.Error(err)
			}
		}
	})
}

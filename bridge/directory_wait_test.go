package bridge_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/wire/mcp"
)

// installOf says that the server of this name has had to wait for its package.
type installOf string

func (installOf) UpdatePackage(context.Context, *config.Settings, *config.Server, func(string)) (bool, error) {
	return false, nil
}
func (installOf) PackageVersion(*config.Settings, *config.Server) (name, version string) {
	return "", ""
}
func (name installOf) PackageWasAwaited(server *config.Server) bool {
	return server.Name == string(name)
}

func TestAModelsListWaitsForAnInstallButNotForAServerThatHangs(t *testing.T) {
	const settings = "servers: {quick: {command: COMMAND}, slow: {command: COMMAND}}"
	for name, c := range map[string]struct {
		installing  installOf
		start, want time.Duration
	}{
		"a slow start":       {"", 20 * time.Second, 20 * time.Second},
		"a start that hangs": {"", time.Hour, 30 * time.Second},
		"a slow install":     {"slow", 90 * time.Second, 90 * time.Second},
		"an endless install": {"slow", time.Hour, 2 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			servers := apptest.Servers{"quick": servertest.New(mcp.Stateless), "slow": servertest.New(mcp.Stateless)}
			servers["slow"].DelayStart(c.start)
			began, ann := time.Now(), apptest.User("ann")
			running := apptest.Begin(t, settings, servers, func(parts *app.Parts) { parts.Packages = c.installing })
			running.Directory.AwaitInstalls(t.Context(), &ann)
			if waited := time.Since(began).Round(time.Second); waited != c.want {
				t.Errorf("%s: the list waits %s, want %s", name, waited, c.want)
			}
		})
	}
}

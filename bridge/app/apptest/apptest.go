// Package apptest runs a whole bridge in memory, for tests. It works inside a testing/synctest bubble.
package apptest

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/pflag"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/pool"
	"mcpbridge/bridge/servers/servertest"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/mcp"
)

// Servers are the in-memory servers, by their names in the settings.
type Servers map[string]*servertest.Server

// Dial implements app.Connector.
func (s Servers) Dial(ctx context.Context, _ *config.Settings, spec launch.Spec) (upstream.Transport, error) {
	return s[spec.Server.Name].Dial(ctx, spec)
}

// Settings loads YAML, in which COMMAND stands for a command that exists.
func Settings(t testing.TB, yaml string) *config.Settings {
	t.Helper()
	return Load(t, filepath.Join(t.TempDir(), "bridge.yaml"), yaml)
}

// Load is Settings with the file at a given path.
func Load(t testing.TB, path, yaml string) *config.Settings {
	t.Helper()
	command, err := os.Executable()
	check(t, err)
	check(t, os.WriteFile(path, []byte(strings.ReplaceAll(yaml, "COMMAND", strconv.Quote(command))), 0o600))
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	load.AddFlags(flags)
	check(t, flags.Parse([]string{"--config", path}))
	settings, err := load.Settings(flags, nil)
	check(t, err)
	return settings
}

// Start runs a bridge until the test ends, and returns once its servers have started or failed. Each change may replace a part.
func Start(t testing.TB, yaml string, servers Servers, changes ...func(*app.Parts)) *app.App {
	t.Helper()
	running := Begin(t, yaml, servers, changes...)
	running.Directory.AwaitSettled(t.Context())
	return running
}

// Begin is Start without the wait.
func Begin(t testing.TB, yaml string, servers Servers, changes ...func(*app.Parts)) *app.App {
	t.Helper()
	settings := Settings(t, yaml)
	parts := app.Parts{Log: slog.New(slog.DiscardHandler), Connector: servers, Storage: app.InMemory(settings)}
	parts.Limits = pool.Limits{Memory: cmp.Or(settings.ProcessMemory, 64<<30), Processes: 4096, Starts: 64}
	parts.Database = sync.OnceValues(func() (app.Database, error) {
		var opened app.Closers
		t.Cleanup(opened.Close)
		return app.OpenDatabase(&config.Settings{StateDir: t.TempDir()}, nil, &opened)
	})
	for _, change := range changes {
		change(&parts)
	}
	running, err := app.Start(settings, parts)
	check(t, err)
	t.Cleanup(running.Close)
	return running
}

// Reload gives a running bridge new settings, as SIGHUP does.
func Reload(t testing.TB, running *app.App, yaml string) {
	t.Helper()
	before := running.Directory.Settings()
	settings, _, err := load.Reload(before, Load(t, before.Files[0], yaml))
	check(t, err)
	check(t, running.Apply(settings))
}

// User is a caller with an identity of their own.
func User(id string) bridge.Caller { return bridge.Caller{Principal: &auth.Principal{ID: id}} }

// ToolCall is a call as REST makes it. arguments is a JSON object.
func ToolCall(t testing.TB, caller bridge.Caller, tool, arguments string) *bridge.Call {
	t.Helper()
	call, err := bridge.NewWebCall(caller, mcp.CallTool, tool, []byte(arguments))
	check(t, err)
	return call
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

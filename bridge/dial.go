package bridge

import (
	"context"

	"mcpbridge/bridge/process"
	"mcpbridge/bridge/remote"
	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/upstream"
)

// dial reaches a server in the way that its settings call for.
func (g *Gateway) dial(_ context.Context, launch supervisor.Launch) (upstream.Transport, error) {
	server, maxResult := launch.Server, g.settings.Load().MaxResult
	if server.URL != "" {
		return remote.New(server, maxResult)
	}
	child, err := g.launcher.Start(process.Spec{
		Command: server.Command, Args: server.Args, Env: server.Environ(launch.Env), Dir: server.Cwd, Stderr: launch.Stderr,
	})
	if err != nil {
		return nil, err
	}
	return upstream.NewPipe(child, maxResult), nil
}

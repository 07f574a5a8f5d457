package bridge

import (
	"context"

	"mcpbridge/bridge/process"
	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/upstream"
)

func (g *Gateway) startNative(_ context.Context, launch supervisor.Launch) (upstream.Child, error) {
	server := launch.Server
	return g.launcher.Start(process.Spec{
		Command: server.Command, Args: server.Args, Env: server.Environ(launch.Env), Dir: server.Cwd, Stderr: launch.Stderr,
	})
}

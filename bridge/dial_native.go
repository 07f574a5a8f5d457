package bridge

import (
	"context"
	"os/exec"

	"mcpbridge/bridge/process"
	"mcpbridge/bridge/sandbox"
	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/upstream"
)

func (g *Gateway) startNative(_ context.Context, launch supervisor.Launch) (upstream.Child, error) {
	server := launch.Server
	spec := process.Spec{
		Command: server.Command, Args: server.Args, Env: server.Environ(launch.Env), Dir: server.Cwd, Stderr: launch.Stderr,
		MaxMemory: int64(server.MaxMemory),
	}
	if server.Sandbox != nil {
		spec.Wrap = func(cmd *exec.Cmd) (func(), error) { return sandbox.Confine(cmd, server, g.settings.Load()) }
	}
	return g.launcher.Start(spec)
}

package bridge

import (
	"context"

	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/upstream"
	"mcpbridge/bridge/wasm"
)

func (g *Gateway) startModule(ctx context.Context, launch supervisor.Launch) (upstream.Child, error) {
	spec := wasm.SpecFor(g.settings.Load(), launch.Server, launch.Env)
	spec.Stderr = launch.Stderr
	return g.modules.Start(ctx, spec)
}

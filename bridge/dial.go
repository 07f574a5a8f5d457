package bridge

import (
	"context"

	"mcpbridge/bridge/remote"
	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/upstream"
)

// dial reaches a server in the way that its settings call for.
func (g *Gateway) dial(ctx context.Context, launch supervisor.Launch) (upstream.Transport, error) {
	maxResult, start := g.settings.Load().MaxResult, g.startNative
	switch {
	case launch.Server.URL != "":
		return remote.New(launch.Server, maxResult)
	case launch.Server.Wasm != "":
		start = g.startModule
	}
	child, err := start(ctx, launch)
	if err != nil {
		return nil, err
	}
	return upstream.NewPipe(child, maxResult), nil
}

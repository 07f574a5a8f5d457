package bridge

import (
	"context"
	"errors"

	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/upstream"
)

func (g *Gateway) startModule(context.Context, supervisor.Launch) (upstream.Child, error) {
	return nil, errors.ErrUnsupported
}

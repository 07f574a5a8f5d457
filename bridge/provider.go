package bridge

import (
	"context"

	"mcpbridge/bridge/tools/catalog"
)

// Provider offers tools that no configured server lists.
type Provider interface {
	// Provide returns the tools as they are now, and how each of them runs.
	Provide() (catalog.Source, map[*catalog.Definition]Binding)
}

// Binding says how a provided tool runs: on a Backend, or with none, as an alias of a configured server's tool.
type Binding struct {
	Backend      Backend
	Server, Tool string
}

// Registry is a Provider whose tools another service defines.
type Registry interface {
	Provider
	// Lookup asks for a tool that is not known yet. If it exists, the Directory has been refreshed on return.
	Lookup(ctx context.Context, org, name string) error
	// Settled is closed once the first load has ended, and Err says how the latest failed.
	Settled() <-chan struct{}
	Err() error
}

package exchange

import (
	"context"
	"time"

	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

// writeTurn is how long a call that changes something has the files of its server to itself.
const writeTurn = time.Second

// access is what the call may do to its server's files.
func (x *exchange) access() instance.Access {
	switch {
	case x.request.Method != mcp.CallTool || x.route.Item.ReadOnly || x.route.Server.Config.URL != "":
		return instance.ReadOnly
	case x.route.Item.WritesLocally:
		return instance.Writes
	}
	return instance.MayWrite
}

// takeTurn waits until the call may run beside the others. Many servers read a file, change it and write it back with no lock,
// so writers take turns among the processes that can write the same files.
func (x *exchange) takeTurn(ctx context.Context) error {
	settings, plan := x.route.Server.Config, x.lease.Instance.Plan
	var resource share.Resource
	switch {
	case x.request.Method == mcp.CallTool && settings.Concurrency > 0:
		resource = share.Resource{Name: plan.ID, Limit: settings.Concurrency}
	case x.access() == instance.Writes:
		resource = share.Resource{Name: plan.Files, Limit: 1}
	default:
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, settings.CallTimeout, x.noTurn())
	defer cancel()
	release, err := x.backend.turns.Acquire(ctx, resource, x.call.Principal.Owner())
	x.releaseTurn = release
	if err == nil && settings.Concurrency == 0 {
		time.AfterFunc(writeTurn, release)
	}
	return err
}

func (x *exchange) endTurn() {
	if x.releaseTurn != nil {
		x.releaseTurn()
	}
}

func (x *exchange) noTurn() error {
	return fault.New(fault.ServerUnavailable,
		"calls take turns on server %q, and no turn came within %s: try again, or raise its concurrency",
		x.route.Server.Config.Name, x.route.Server.Config.CallTimeout)
}

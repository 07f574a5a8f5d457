package bridge

import (
	"context"
	"errors"
	"maps"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/wait"
)

// awaitRelisting lets a caller who has just changed a server's lists see the change.
func (d *Directory) awaitRelisting(ctx context.Context, caller *Caller) {
	ctx, cancel := context.WithTimeout(ctx, stragglerWait)
	defer cancel()
	for _, tracker := range d.trackers(caller) {
		if relisted := tracker.Relisting(); relisted != nil {
			_ = wait.For(ctx, relisted)
		}
	}
}

// trackers returns those of the running processes that serve the caller.
func (d *Directory) trackers(caller *Caller) (all []*lists.Tracker) {
	for _, server := range d.Routing().ServersFor(caller) {
		for _, serving := range server.Pool.Instances(caller.ProcessKey(server).Owner) {
			if upkeep := serving.Upkeep(); upkeep != nil {
				all = append(all, upkeep.Lists)
			}
		}
	}
	return all
}

// awaitOwnListings starts the caller's processes where their lists may differ from the common ones, and says why any has not listed.
// It never waits for one that has failed, or that has no room.
func (d *Directory) awaitOwnListings(ctx context.Context, caller *Caller, patience time.Duration) map[*supervisor.Server]error {
	routing := d.Routing()
	failures := map[*supervisor.Server]error{}
	starting := map[*supervisor.Server]*instance.Instance{}
	for _, server := range routing.ServersFor(caller) {
		if !server.Config.Startable() || !listsPerCaller(server, caller) {
			continue
		}
		own, err := server.Pool.Prepare(caller.ProcessOwner())
		failures[server] = err
		if err == nil && own.Listing() == nil {
			starting[server] = own
		}
	}
	for server, own := range starting {
		failures[server] = own.AwaitStart(ctx, patience)
	}
	if patience > 0 && !hasAnyListing(d.Routing().View(caller)) { // an empty list is of no use, so it is worth the wait
		for server, own := range starting {
			if server.Status().Failing == 0 {
				failures[server] = own.AwaitStart(ctx, 0)
			}
		}
	}
	maps.DeleteFunc(failures, func(_ *supervisor.Server, err error) bool { return errors.Is(err, instance.ErrRetired) })
	return failures
}

// awaitListing returns once a server's lists are those that a call would meet.
func awaitListing(ctx context.Context, caller *Caller, server *supervisor.Server) error {
	if !listsPerCaller(server, caller) {
		if err := wait.For(ctx, server.Lists.Settled()); err != nil {
			return err
		}
	}
	if listsPerCaller(server, caller) || server.Lists.IsRemembered() { // a remembered list may lack what is sought
		lease, err := server.Pool.Acquire(ctx, caller.ProcessOwner(), instance.ReadOnly)
		if errors.Is(err, instance.ErrRetired) {
			return ErrReroute
		}
		if err == nil {
			lease.Release()
		}
		return err
	}
	if server.Lists.Listing() == nil {
		return server.Unavailable(caller.ProcessKey(server))
	}
	return nil
}

// listsPerCaller reports whether only the caller's own process can tell what a server offers them:
// it has their credentials, their account or their session's capabilities, or the server does not start for anyone but a real user.
func listsPerCaller(server *supervisor.Server, caller *Caller) bool {
	return (server.Config.PerUser() || server.WantsAccount()) && server.Lists.IsSettled() && server.Lists.Listing() == nil ||
		server.Config.Scope == config.ScopeSession && caller.SessionID != ""
}

package cluster

import (
	"context"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

// Admit implements bridge.Gate. It counts the calls that a handover waits for, and refuses those that come after it has begun.
// Otherwise a call that has not reached its process yet would start one here when the user has moved.
func (a *Affinity) Admit(ctx context.Context, call *bridge.Call, route bridge.Route) error {
	if route.Server == nil || route.Server.Config.Scope == config.ScopeShared {
		return nil
	}
	return a.countCall(ctx, call.Principal.DataOwner())
}

// countCall counts a call until its ctx ends.
func (a *Affinity) countCall(ctx context.Context, name string) error {
	user := a.cache.find(name)
	if user == nil {
		return nil
	}
	if !user.beginCall() {
		return fault.New(fault.ServerUnavailable, "the bridge is shutting down")
	}
	context.AfterFunc(ctx, user.endCall)
	return nil
}

// handOver releases a user once their calls have finished and their processes have exited, so that the next ones see every write.
func (a *Affinity) handOver(ctx context.Context, user *entry) error {
	if err := wait.For(ctx, user.refuseCalls()); err != nil {
		return err
	}
	if err := a.EndProcesses(ctx, user.name); err != nil {
		return err
	}
	return a.release(ctx, user)
}

func (a *Affinity) release(ctx context.Context, user *entry) error {
	if err := user.beginUpdate(ctx); err != nil {
		return err
	}
	defer user.endUpdate()
	if user.placement().node != a.self {
		return nil
	}
	if _, err := a.users.Swap(ctx, storage.Key(user.name), []byte(a.self), nil, 0); err != nil {
		return err
	}
	user.setPlacement(placement{})
	a.lastRelease.Store(new(time.Now()))
	return nil
}

// Leave releases all the users of a draining node whose processes have exited. It returns when no other node's cache names this one,
// so that no call is on its way here as the port closes. What it does not release is claimed once this node is found dead.
func (a *Affinity) Leave(ctx context.Context) {
	if a.Members.Deputy("") == "" {
		return
	}
	for _, user := range a.cache.all() {
		if a.release(ctx, user) != nil {
			return
		}
	}
	if last := a.lastRelease.Load(); last != nil {
		_ = wait.Sleep(ctx, time.Until(last.Add(cacheTTL)))
	}
}

package cluster

import (
	"context"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/storage"
)

// NoteTask tells the other nodes, if there are any, that a task is here.
func (a *Affinity) NoteTask(ctx context.Context, caller *bridge.Caller, id string, ttl time.Duration) {
	if a.self == "" {
		return
	}
	owner := caller.Principal.Owner()
	_ = a.others.Of(owner).Set(ctx, []string{storage.Key("task", owner, id)}, []byte(a.self), ttl) // it is still found through this node
}

// Task returns the node that holds a stateless caller's task, or "".
func (a *Affinity) Task(ctx context.Context, caller *bridge.Caller, id string) (string, error) {
	node, err := a.others.Get(ctx, storage.Key("task", caller.Principal.Owner(), id))
	return string(node), err
}

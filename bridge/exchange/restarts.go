package exchange

import (
	"context"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/storage"
)

const (
	maxServed = 1_000_000
	servedTTL = 30 * 24 * time.Hour
)

// Restarts remembers who has had a process of each server, so that its successor's first reply can say that it is one.
type Restarts struct{ served storage.Table }

// NewRestarts keeps its record in tables that all nodes share, since a user may move between them.
func NewRestarts(tables storage.Tables) Restarts { return Restarts{tables("served", maxServed)} }

// follows notes a process's first reply, and reports whether another process has served its owner before.
func (r Restarts) follows(ctx context.Context, plan *launch.Plan) bool {
	if plan.Key.Owner == "" {
		return false
	}
	ctx = context.WithoutCancel(ctx)
	key := storage.Key(plan.Server.Name, plan.Key.Owner)
	earlier, _ := r.served.Of(plan.Claimant.Name).Add(ctx, key, []byte("1"), servedTTL) // a failure must not cost the caller the result
	if earlier != nil {
		_ = r.served.Renew(ctx, key, servedTTL)
	}
	return earlier != nil
}

// Forget is for a deleted user, whose id may pass to somebody else.
func (r Restarts) Forget(ctx context.Context, server, owner string) error {
	_, err := r.served.Take(ctx, storage.Key(server, owner))
	return err
}

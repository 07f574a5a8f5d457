package prestart

import (
	"context"
	"reflect"
	"sync/atomic"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/share"
)

// StartsEarly reports whether a user's process of a server may start before their call.
// A remote one has no process here, and may ask for a sign-in. One with its client's roots cannot start without the client.
func StartsEarly(server *config.Server) bool {
	isUsersOwn := server.ManyUsers && server.Scope != config.ScopeShared
	return server.Spare && server.Startable() && isUsersOwn && server.URL == "" && !server.ClientRoots
}

// Early is the Starter that gives a user the process which was started for them, if there is one.
// No instance knows of that process until then, so its failure or end is news to nobody. It is safe for concurrent use.
type Early struct {
	server  *config.Server
	next    launch.Starter
	reserve *Reserve
	closed  atomic.Bool
}

// Start implements launch.Starter.
func (e *Early) Start(ctx context.Context, request launch.Request) (*launch.Process, error) {
	if request.Plan.User == "" {
		return e.next.Start(ctx, request)
	}
	key := keyOf(request.Plan)
	process, err := e.takeOrStart(ctx, request, e.reserve.claim(e, key))
	if err != nil {
		e.reserve.release(key)
		return nil, err
	}
	go func() {
		<-process.Conn.Done()
		e.reserve.release(key)
	}()
	return process, nil
}

func (e *Early) takeOrStart(ctx context.Context, request launch.Request, waiting *reserved) (*launch.Process, error) {
	isNeeded := request.Occupant.Priority() != launch.Ahead
	if isNeeded {
		e.reserve.habits.note(request.Plan.User, e.server.Name)
	}
	if waiting != nil {
		if !isLaunchedAlike(waiting.plan, request.Plan) {
			waiting.discard()
		}
		wasReady := waiting.isReady.Load()
		if process := waiting.take(ctx, request); process != nil {
			e.reserve.countTaken(wasReady)
			return process, nil
		}
		request.Occupant.Queued(nil)
	}
	if isNeeded {
		e.reserve.countMissed()
	}
	return e.next.Start(ctx, request)
}

// isLaunchedAlike compares all the settings, since a caller's values may also stand in the roots or the sandbox.
func isLaunchedAlike(a, b *launch.Plan) bool {
	first, second := *a.Server, *b.Server
	first.Secrets, second.Secrets = nil, nil // their order is random
	return reflect.DeepEqual(first, second)
}

// planFor guesses the plan of an owner's next process, or returns nil if that cannot start early.
func (e *Early) planFor(owner launch.Owner) *launch.Plan {
	if e.server.Scope == config.ScopeSession {
		if owner.Session != nil { // its first list starts the process
			return nil
		}
		owner.Conversation = "any" // as a page's call will have it
	}
	plan, err := launch.PlanFor(e.server, &owner)
	if err != nil { // such as a header that only the call will bring
		return nil
	}
	if e.reserve.inCluster && e.sharesFiles(plan, owner) { // this node does not see the writes on the others
		return nil
	}
	plan.Claimant = share.Claimant{Sole: true} // it takes none of its user's share, and anybody may evict it
	return plan
}

// sharesFiles reports whether another user's process could write the files of a plan.
func (e *Early) sharesFiles(plan *launch.Plan, other launch.Owner) bool {
	other.User.Principal += "-other"
	other.User.Owner += "-other"
	theirs, err := launch.PlanFor(e.server, &other)
	return err != nil || theirs.Files == plan.Files
}

// Discard ends the server's early processes, and returns channels that are closed when they are gone.
func (e *Early) Discard() []<-chan struct{} {
	return e.reserve.discard(func(r *reserved) bool { return r.starter == e })
}

// DiscardFor ends one user's early process.
func (e *Early) DiscardFor(user string) {
	e.reserve.discard(func(r *reserved) bool { return r.starter == e && r.plan.User == user })
}

// Close is Discard for good. It waits, since they may hold a port or a lock.
func (e *Early) Close() {
	e.closed.Store(true)
	for _, gone := range e.Discard() {
		<-gone
	}
}

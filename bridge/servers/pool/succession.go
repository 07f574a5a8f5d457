package pool

import (
	"context"
	"slices"
	"sync"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

// succession is the Starter that has a process follow those whose work it takes over, so that it sees what they wrote:
// the same owner's under other values, and those from before a reload.
type succession struct {
	registry *Registry
	instance *instance.Instance
	starter  launch.Starter
	mayStart <-chan struct{}
}

func (s succession) Start(ctx context.Context, request launch.Request) (*launch.Process, error) {
	if err := wait.For(ctx, s.mayStart); err != nil {
		return nil, err
	}
	if plan := request.Plan; plan.Key.Owner != "" {
		for _, other := range s.predecessors() {
			other.CancelRecovery() // it evicts nothing, so it would keep the turn for as long as the node is full
			if noRoom := other.Status().NoRoom; noRoom != nil {
				request.Occupant.Queued(noRoom)
			}
		}
		// Two that waited for each other would wait for ever.
		release, err := s.registry.turns.Acquire(ctx, share.Resource{Name: plan.Server.Name + "\x00" + plan.Key.Owner, Limit: 1}, "")
		if err != nil {
			return nil, err
		}
		defer release()
		request.Occupant.Queued(nil)
	}
	if err := s.takeOver(ctx); err != nil {
		return nil, err
	}
	leaving := s.leaving()
	process, err := s.starter.Start(ctx, request)
	if err == nil || leaving == nil || ctx.Err() != nil || fault.Is(err, fault.SignInRequired) {
		return process, err
	}
	// They may hold a port or a lock.
	request.Occupant.Queued(nil)
	for _, exited := range leaving {
		if err := wait.For(ctx, exited); err != nil {
			return nil, err
		}
	}
	return s.starter.Start(ctx, request)
}

// takeOver waits for all predecessors at once, since a shared process may follow those of any number of users.
func (s succession) takeOver(ctx context.Context) error {
	var handovers sync.WaitGroup
	for _, other := range s.predecessors() {
		handovers.Go(func() { _ = other.HandOver(ctx, s.instance) }) // it fails only when ctx ends
	}
	handovers.Wait()
	return context.Cause(ctx)
}

func (s succession) others() []*instance.Instance {
	return slices.DeleteFunc(s.registry.OfServer(s.instance.Plan.Server.Name), func(i *instance.Instance) bool { return i == s.instance })
}

func (s succession) predecessors() []*instance.Instance {
	return slices.DeleteFunc(s.others(), func(other *instance.Instance) bool { return !s.follows(other) })
}

func (s succession) follows(other *instance.Instance) bool {
	own, theirs := s.instance.Plan, other.Plan
	if own.Server.Scope == config.ScopeShared || theirs.Server.Scope == config.ScopeShared {
		return other.IsRetired() // replicas run side by side
	}
	return own.Key.Owner == theirs.Key.Owner && (own.Key.Owner != "" || other.IsRetired())
}

// leaving returns the ends of the processes that are on their way out. Another user's long call must not hold a start up.
func (s succession) leaving() (exits []<-chan struct{}) {
	for _, other := range s.others() {
		exited, isDraining := other.Leaving()
		if exited != nil && (!isDraining || s.instance.Plan.Key.Owner == "" || s.follows(other)) {
			exits = append(exits, exited)
		}
	}
	return exits
}

package pool

import (
	"context"
	"slices"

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
}

func (s succession) Start(ctx context.Context, request launch.Request) (*launch.Process, error) {
	if plan := request.Plan; plan.Key.Owner != "" {
		// Two that waited for each other would wait for ever.
		release, err := s.registry.turns.Acquire(ctx, share.Resource{Name: plan.Server.Name + "\x00" + plan.Key.Owner, Limit: 1}, "")
		if err != nil {
			return nil, err
		}
		defer release()
	}
	others := slices.DeleteFunc(s.registry.OfServer(request.Plan.Server.Name), func(i *instance.Instance) bool { return i == s.instance })
	for _, other := range others {
		if !s.follows(other) {
			continue
		}
		if err := other.HandOver(ctx, s.instance); err != nil {
			return nil, err
		}
	}
	leaving := s.leaving(others)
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

func (s succession) follows(other *instance.Instance) bool {
	own, theirs := s.instance.Plan, other.Plan
	if own.Server.Scope == config.ScopeShared || theirs.Server.Scope == config.ScopeShared {
		return other.IsRetired() // replicas run side by side
	}
	return own.Key.Owner == theirs.Key.Owner && (own.Key.Owner != "" || other.IsRetired())
}

// leaving returns the ends of the processes that are on their way out. Another user's long call must not hold a start up.
func (s succession) leaving(others []*instance.Instance) (exits []<-chan struct{}) {
	for _, other := range others {
		exited, isDraining := other.Leaving()
		if exited != nil && (!isDraining || s.instance.Plan.Key.Owner == "" || s.follows(other)) {
			exits = append(exits, exited)
		}
	}
	return exits
}

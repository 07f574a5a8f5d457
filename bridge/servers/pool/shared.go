package pool

import (
	"cmp"
	"context"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
)

// Shared is the Pool of a server whose replicas serve everybody.
type Shared struct{ replicas []*instance.Instance }

// NewShared starts no process.
func NewShared(server *config.Server, newInstance Factory) *Shared {
	s := &Shared{}
	for range max(1, server.Replicas) {
		s.replicas = append(s.replicas, newInstance(launch.CommonPlan(server)))
	}
	return s
}

// Acquire implements Pool.
func (s *Shared) Acquire(ctx context.Context, _ *launch.Owner, access instance.Access) (instance.Lease, error) {
	if len(s.replicas) == 1 {
		return s.replicas[0].Acquire(ctx, access)
	}
	return s.leastBusy().Acquire(ctx, access)
}

// leastBusy also starts the replicas that wait for demand.
func (s *Shared) leastBusy() *instance.Instance {
	best, least := s.replicas[0], instance.Load{}
	for _, replica := range s.replicas {
		load := replica.Load()
		if load.IsIdle {
			replica.Start()
		}
		isLessBusy := cmp.Or(cmp.Compare(load.Calls, least.Calls), cmp.Compare(load.Served, least.Served)) < 0
		if load.IsReady && (!least.IsReady || isLessBusy) {
			best, least = replica, load
		}
	}
	return best
}

// Prepare implements Pool.
func (s *Shared) Prepare(*launch.Owner) (*instance.Instance, error) {
	if !s.replicas[0].Start() {
		return nil, instance.ErrRetired
	}
	return s.replicas[0], nil
}

// StartCommon implements Pool.
func (s *Shared) StartCommon() *instance.Instance {
	for _, replica := range s.replicas {
		replica.StartToList()
	}
	return s.replicas[0]
}

// Find implements Pool. No replica is anybody's own.
func (s *Shared) Find(launch.Key) *instance.Instance { return nil }

// Instances implements Pool.
func (s *Shared) Instances(string) []*instance.Instance { return s.replicas }

// All implements Pool.
func (s *Shared) All() []*instance.Instance { return s.replicas }

// Retire implements Pool.
func (s *Shared) Retire() {
	for _, replica := range s.replicas {
		replica.Retire()
	}
}

package pool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
)

// Shared is the Pool of a server whose replicas serve everybody.
type Shared struct {
	newInstance Factory
	// replicas is replaced whole, so that a call reads it with no lock.
	replicas atomic.Pointer[[]*instance.Instance]

	mu      sync.Mutex
	retired bool
}

// NewShared starts no process.
func NewShared(server *config.Server, newInstance Factory) *Shared {
	var replicas []*instance.Instance
	for range max(1, server.Replicas) {
		replicas = append(replicas, newInstance(launch.CommonPlan(server)))
	}
	s := &Shared{newInstance: newInstance}
	s.replicas.Store(&replicas)
	return s
}

// Acquire implements Pool.
func (s *Shared) Acquire(ctx context.Context, _ *launch.Owner, access instance.Access) (instance.Lease, error) {
	replica := leastBusy(s.All())
	lease, err := replica.Acquire(ctx, access)
	if errors.Is(err, instance.ErrRetired) {
		s.replace(replica)
	}
	return lease, err
}

// replace is for a replica that has retired because it missed a write.
func (s *Shared) replace(stale *instance.Instance) {
	if fresh := s.swap(stale); fresh != nil {
		fresh.StartToList()
	}
}

// swap returns nil if the pool is retired, or another caller has replaced the replica.
func (s *Shared) swap(stale *instance.Instance) *instance.Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	replicas := slices.Clone(s.All())
	at := slices.Index(replicas, stale)
	if s.retired || at < 0 {
		return nil
	}
	replicas[at] = s.newInstance(stale.Plan)
	s.replicas.Store(&replicas)
	return replicas[at]
}

// leastBusy also starts the replicas that wait for demand.
func leastBusy(replicas []*instance.Instance) *instance.Instance {
	if len(replicas) == 1 {
		return replicas[0]
	}
	best, least := replicas[0], instance.Load{}
	for _, replica := range replicas {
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
	first := s.All()[0]
	if !first.Start() {
		return nil, instance.ErrRetired
	}
	return first, nil
}

// StartCommon implements Pool.
func (s *Shared) StartCommon() *instance.Instance {
	replicas := s.All()
	for _, replica := range replicas {
		replica.StartToList()
	}
	return replicas[0]
}

// Find implements Pool. No replica is anybody's own.
func (s *Shared) Find(launch.Key) *instance.Instance { return nil }

// Instances implements Pool.
func (s *Shared) Instances(string) []*instance.Instance { return s.All() }

// All implements Pool.
func (s *Shared) All() []*instance.Instance { return *s.replicas.Load() }

// Retire implements Pool.
func (s *Shared) Retire() {
	s.mu.Lock()
	s.retired = true
	s.mu.Unlock()
	for _, replica := range s.All() {
		replica.Retire()
	}
}

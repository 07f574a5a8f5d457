package pool

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/wire/fault"
)

// maxValueSets bounds the instances of one person, who may send another header value with every call.
const maxValueSets = 16

// PerUser is the Pool of a server that gives each user or session a process, for each set of their values.
type PerUser struct {
	server      *config.Server
	newInstance Factory

	mu sync.RWMutex
	// byOwner has each owner's instances, oldest first. Those that are retired stay until they have ended.
	byOwner map[string][]*instance.Instance
	retired bool
}

// NewPerUser starts no process.
func NewPerUser(server *config.Server, newInstance Factory) *PerUser {
	return &PerUser{server: server, newInstance: newInstance, byOwner: map[string][]*instance.Instance{}}
}

// Acquire implements Pool.
func (p *PerUser) Acquire(ctx context.Context, owner *launch.Owner, access instance.Access) (instance.Lease, error) {
	if ctx.Err() != nil { // no process starts for a session that has just ended
		return instance.Lease{}, context.Cause(ctx)
	}
	own, err := p.instanceOf(owner)
	if err != nil {
		return instance.Lease{}, err
	}
	lease, err := own.Acquire(ctx, access)
	if err != nil {
		return lease, err
	}
	// The change may have come through another node, or while the process was starting.
	if isCurrent, err := lease.HasCurrentAccount(ctx); !isCurrent {
		if err == nil {
			own.Retire()
		}
		lease.Release()
		return instance.Lease{}, cmp.Or(err, instance.ErrRetired)
	}
	return lease, nil
}

// Prepare implements Pool.
func (p *PerUser) Prepare(owner *launch.Owner) (*instance.Instance, error) {
	own, err := p.instanceOf(owner)
	if err == nil && (own.Listing() == nil || own.Status().State == instance.Ready) {
		own.Start()
	}
	return own, err
}

// StartCommon implements Pool.
func (p *PerUser) StartCommon() *instance.Instance {
	if p.server.TakesCredentials() {
		return nil
	}
	lister, err := p.add(launch.CommonPlan(p.server))
	if err != nil {
		return nil
	}
	lister.StartToList()
	return lister
}

func (p *PerUser) instanceOf(owner *launch.Owner) (*instance.Instance, error) {
	if owner.Revoked != nil && owner.Revoked.Err() != nil {
		return nil, fault.New(fault.Forbidden, "the caller's credential was revoked")
	}
	key, err := launch.KeyFor(p.server, owner)
	if err != nil {
		return nil, err
	}
	own := p.Find(key)
	if own == nil {
		own, err = p.addFor(owner)
	}
	if err == nil {
		own.RetireWith(owner.Revoked)
	}
	return own, err
}

func (p *PerUser) addFor(owner *launch.Owner) (*instance.Instance, error) {
	plan, err := launch.PlanFor(p.server, owner)
	if err != nil {
		return nil, err
	}
	own, err := p.add(plan)
	all := p.Instances(plan.Key.Owner)
	for _, old := range all[:max(0, len(all)-maxValueSets)] {
		old.RetireIfUnused()
	}
	return own, err
}

// add returns the instance of a plan, which another caller may just have made.
func (p *PerUser) add(plan *launch.Plan) (*instance.Instance, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retired {
		return nil, instance.ErrRetired
	}
	if existing := p.find(plan.Key); existing != nil {
		return existing, nil
	}
	added := p.newInstance(plan)
	p.byOwner[plan.Key.Owner] = append(p.byOwner[plan.Key.Owner], added)
	added.AfterEnd(func() { p.remove(added) })
	return added, nil
}

func (p *PerUser) remove(ended *instance.Instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	removeFrom(p.byOwner, ended.Plan.Key.Owner, ended)
}

// Find implements Pool.
func (p *PerUser) Find(key launch.Key) *instance.Instance {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.find(key)
}

func (p *PerUser) find(key launch.Key) *instance.Instance {
	for _, own := range p.byOwner[key.Owner] {
		if own.Plan.Key == key && !own.IsRetired() {
			return own
		}
	}
	return nil
}

// Instances implements Pool.
func (p *PerUser) Instances(owner string) []*instance.Instance {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(p.byOwner[owner]), (*instance.Instance).IsRetired)
}

// All implements Pool.
func (p *PerUser) All() (all []*instance.Instance) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, own := range p.byOwner {
		all = append(all, own...)
	}
	return slices.DeleteFunc(all, (*instance.Instance).IsRetired)
}

// Retire implements Pool.
func (p *PerUser) Retire() {
	p.mu.Lock()
	p.retired = true
	p.mu.Unlock()
	for _, own := range p.All() {
		own.Retire()
	}
}

func removeFrom(lists map[string][]*instance.Instance, key string, ended *instance.Instance) {
	lists[key] = slices.DeleteFunc(lists[key], func(other *instance.Instance) bool { return other == ended })
	if len(lists[key]) == 0 {
		delete(lists, key)
	}
}

package pool

import (
	"context"
	"errors"
	"slices"
	"sync"

	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wait"
)

var errShutdown = errors.New("the bridge is shutting down")

// Registry runs every instance of a node, and knows each until it has ended, across reloads too. It is safe for concurrent use.
type Registry struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	turns   share.FairSemaphore
	removed wait.Signal

	mu sync.Mutex
	// byServer has the instances by the names of their servers.
	byServer map[string][]*instance.Instance
}

// NewRegistry makes an empty registry.
func NewRegistry() *Registry {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Registry{ctx: ctx, cancel: cancel, byServer: map[string][]*instance.Instance{}}
}

// Run runs a new instance. Each of its processes follows those that it replaces.
// None starts before mayStart is closed, by when the instances from before a reload must have been retired.
func (r *Registry) Run(added *instance.Instance, starter launch.Starter, mayStart <-chan struct{}) {
	name := added.Plan.Server.Name
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byServer[name] = append(r.byServer[name], added)
	go func() {
		added.Run(r.ctx, succession{registry: r, instance: added, starter: starter, mayStart: mayStart})
		r.remove(added)
	}()
}

func (r *Registry) remove(ended *instance.Instance) {
	r.mu.Lock()
	defer r.mu.Unlock()
	removeFrom(r.byServer, ended.Plan.Server.Name, ended)
	r.removed.Broadcast()
}

// OfServer returns the instances of a server, under any of its settings.
func (r *Registry) OfServer(name string) []*instance.Instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.byServer[name])
}

func (r *Registry) all() (all []*instance.Instance) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, instances := range r.byServer {
		all = append(all, instances...)
	}
	return all
}

// OfUser returns the instances that were started for a user, under any settings.
func (r *Registry) OfUser(user string) []*instance.Instance {
	return slices.DeleteFunc(r.all(), func(i *instance.Instance) bool { return i.Plan.User == "" || i.Plan.User != user })
}

// EndProcessesOf retires the instances that were started for a user, and returns when their processes have exited.
func (r *Registry) EndProcessesOf(ctx context.Context, user string) error {
	own := r.OfUser(user)
	for _, i := range own {
		i.Retire()
	}
	for _, i := range own {
		if err := wait.For(ctx, i.Done()); err != nil {
			return err
		}
	}
	return nil
}

// Close ends every process, even one with calls in flight, and waits until all are gone.
func (r *Registry) Close() {
	r.cancel(errShutdown)
	_ = wait.Until(context.Background(), &r.removed, func() bool { return len(r.all()) == 0 })
}

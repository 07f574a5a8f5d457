package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wait"
)

const (
	// maxRemoteConnections bounds the bridge's own memory, since a remote server has no process here.
	maxRemoteConnections = 10_000
	// Processes are measured at the first interval while any is starting or waiting, and otherwise at the second.
	busyInterval = 250 * time.Millisecond
	restInterval = 2 * time.Second
)

// Limits bound all of a node's processes together.
type Limits struct {
	// Memory is 0 where it cannot be measured.
	Memory    config.Size
	Processes int
	// Starts is how many may be computing their way to a handshake at once.
	Starts int
}

// Usage is what a node's processes take of their Limits.
type Usage struct {
	Memory, MemoryLimit config.Size
	// Waiting counts the starts that have not been admitted yet.
	Waiting int
}

// Admission lets a process start when there is room for it, and makes room by evicting the idle one that was used least recently.
// It is safe for concurrent use.
type Admission struct {
	maxStarts                 int
	memory, processes, remote *limit
	wake                      chan struct{}
	// hasWaiters spares the path of a call the wake-up while nobody needs it.
	hasWaiters atomic.Bool
	stop       context.CancelFunc

	mu      sync.Mutex
	waiting share.Rotation[*slot]
	// admitted are those that hold their claims, and evicted those that have lost them and have not exited yet.
	admitted, evicted map[*slot]struct{}
}

// NewAdmission admits processes until Close.
func NewAdmission(limits Limits) *Admission {
	ctx, stop := context.WithCancel(context.Background())
	a := &Admission{
		maxStarts: limits.Starts, wake: make(chan struct{}, 1), stop: stop,
		processes: newLimit(limits.Processes, fmt.Sprintf("this node runs up to %d processes", limits.Processes),
			"raise its limit on open files (ulimit -n), or add a node"),
		remote: newLimit(maxRemoteConnections, fmt.Sprintf("this node keeps up to %d connections to remote servers", maxRemoteConnections),
			"add a node"),
		admitted: map[*slot]struct{}{}, evicted: map[*slot]struct{}{},
	}
	if limits.Memory > 0 {
		a.memory = newLimit(limits.Memory, fmt.Sprintf("servers' processes may use %s (processMemory)", limits.Memory),
			"raise processMemory, or add a node")
	}
	go a.run(ctx)
	return a
}

// Close ends the admission's goroutine.
func (a *Admission) Close() { a.stop() }

// DemandChanged says that a process has become idle, or that a start has become more urgent.
func (a *Admission) DemandChanged() {
	if a.hasWaiters.Load() {
		wait.Wake(a.wake)
	}
}

// Usage is what was last measured.
func (a *Admission) Usage() (usage Usage) {
	if a.memory != nil {
		usage.Memory, usage.MemoryLimit = config.Size(a.memory.Used()), config.Size(a.memory.Limit())
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	usage.Waiting = len(a.waiting.All())
	return usage
}

func (a *Admission) run(ctx context.Context) {
	measured := time.Now()
	for {
		var next <-chan time.Time
		if interval := a.schedule(); interval > 0 {
			next = wait.After(interval - time.Since(measured))
		}
		select {
		case <-ctx.Done():
			return
		case <-a.wake:
		case <-next:
			a.measure()
			measured = time.Now()
		}
	}
}

// schedule admits what it can, and returns how long after the last measurement the next is due, or 0 if none is.
func (a *Admission) schedule() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	round := newRound(a)
	round.admitWaiters()
	round.trim()
	a.hasWaiters.Store(!a.waiting.IsEmpty())
	switch {
	case round.starts > 0 || !a.waiting.IsEmpty():
		return busyInterval
	case len(a.admitted) > 0:
		return restInterval
	}
	return 0
}

// measure reads the processes with no lock held, since that takes milliseconds.
func (a *Admission) measure() {
	a.mu.Lock()
	slots := slices.Collect(maps.Keys(a.admitted))
	a.mu.Unlock()
	readings := map[*slot]reading{}
	for _, s := range slots {
		readings[s] = s.read()
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	sizes := map[*gate][]int64{}
	for s := range a.admitted {
		if latest, isRead := readings[s]; isRead && s.record(latest, a.memory) {
			sizes[s.gate] = append(sizes[s.gate], latest.Memory)
		}
	}
	for g, memory := range sizes {
		g.expect(memory...)
	}
}

// enter returns once the slot holds its claims, and the processes that were evicted for it have exited.
func (a *Admission) enter(ctx context.Context, s *slot) error {
	a.update(func() {
		a.waiting.Push(s.claimant.Name, s)
		a.hasWaiters.Store(true)
	})
	if err := wait.For(ctx, s.granted); err != nil {
		return err
	}
	for _, exited := range s.follows {
		if err := wait.For(ctx, exited); err != nil {
			return err
		}
	}
	return nil
}

// leave frees all that a slot holds.
func (a *Admission) leave(s *slot) {
	a.update(func() {
		if !wait.IsClosed(s.granted) {
			a.waiting.Remove(s.claimant.Name, s)
		}
		s.release()
		delete(a.admitted, s)
		delete(a.evicted, s)
		close(s.exited)
	})
}

func (a *Admission) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	wait.Wake(a.wake)
}

// Starter returns one that admits each of a server's processes before next starts it.
func (a *Admission) Starter(server *config.Server, next launch.Starter) launch.Starter {
	g := &gate{admission: a, next: next, isRemote: server.URL != ""}
	maxProcesses := server.MaxProcesses
	if maxProcesses == 0 && a.memory == nil {
		maxProcesses = maxUnmeasured
	}
	if maxProcesses > 0 && !g.isRemote && server.Scope != config.ScopeShared {
		g.limits = append(g.limits, newLimit(maxProcesses,
			fmt.Sprintf("server %q may run %d processes (maxProcesses)", server.Name, maxProcesses), "raise maxProcesses"))
	}
	switch {
	case g.isRemote:
		g.limits = append(g.limits, a.remote)
	case a.memory != nil:
		g.limits = append(g.limits, a.processes, a.memory)
	default:
		g.limits = append(g.limits, a.processes)
	}
	return g
}

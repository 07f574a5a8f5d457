// Package instance is one process of a server, through all of its restarts.
package instance

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wait"
)

// ErrRetired says that an instance takes no more calls. The caller should look its server up again.
var ErrRetired = errors.New("the server has been replaced")

var errCutOff = errors.New("the operator restarted it, and the call did not finish within drainTimeout")

// Observer hears what happens to an instance. Its methods are called with no lock held.
type Observer interface {
	// Listed takes a process's lists. It calls keep, with them or with equal ones that are already in use, before it tells anybody.
	Listed(i *Instance, listing *catalog.Listing, announced []catalog.Kind, keep func(*catalog.Listing))
	Started(*Instance)
	// Failed is called before callers learn of the failure, and returns it as they are to be told.
	Failed(*Instance, Failure) Failure
	// WantsSignIn says that the server has refused to start for somebody with no account.
	WantsSignIn(*Instance)
	Retrying(*Instance)
	// StatusChanged follows each start, failure and stop.
	StatusChanged(i *Instance, wasFailing bool)
	// Lost says that a process is gone with all that it held, and its owner did not ask for that.
	Lost(i *Instance, reason string)
	// Notified passes on a notification that belongs to no call and is about no list.
	Notified(i *Instance, method string, params []byte)
	// Topics returns what callers have subscribed to on the process.
	Topics(*Instance) map[upstream.Topic]bool
}

// WriteWatcher hears when a process may be changing files.
type WriteWatcher interface {
	BeginWrite()
	EndWrite()
}

// Options are what the instances of one server have in common.
type Options struct {
	Observer Observer
	Output   *serverlog.Output
	Writes   WriteWatcher
	// DemandChanged says that a process has become idle, or that a caller waits for one. It must not block.
	DemandChanged func()
}

// Instance is one process through its restarts. It is safe for concurrent use.
type Instance struct {
	Plan *launch.Plan

	options Options
	listing atomic.Pointer[catalog.Listing]
	changed wait.Signal
	// ended is cancelled by end, when Run returns.
	ended context.Context
	end   context.CancelFunc

	mu      sync.Mutex
	machine machine
	// revoked is that of the credential which used the instance last, and unwatch stops waiting for it.
	revoked context.Context
	unwatch func() bool
}

// New makes an instance that is Idle. Run must follow.
func New(plan *launch.Plan, options Options) *Instance {
	i := &Instance{Plan: plan, options: options, unwatch: func() bool { return false }}
	i.ended, i.end = context.WithCancel(context.Background())
	i.machine.idleSince = time.Now()
	return i
}

// Run starts a process whenever there is demand, and returns once the instance is retired or ctx has ended, and no process is left.
func (i *Instance) Run(ctx context.Context, starter launch.Starter) {
	(&runner{instance: i, Options: i.options, starter: starter, backoff: firstBackoff}).run(ctx)
	i.update(func(m *machine) {
		m.state, m.retired = Ended, true
		i.unwatch()
	})
	i.end()
}

// update is the only way in which the state changes.
func (i *Instance) update(change func(*machine)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.machine)
	i.machine.transition()
	i.changed.Broadcast()
}

func (i *Instance) inspect(look func(*machine)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	look(&i.machine)
}

// await returns once done holds, or with ctx's cause.
func (i *Instance) await(ctx context.Context, done func(*machine) bool) error {
	return wait.Until(ctx, &i.changed, func() (isDone bool) {
		i.inspect(func(m *machine) { isDone = done(m) })
		return isDone
	})
}

// Done is closed when Run has returned.
func (i *Instance) Done() <-chan struct{} { return i.ended.Done() }

// AfterEnd calls work, on a goroutine of its own, when Run has returned.
func (i *Instance) AfterEnd(work func()) { context.AfterFunc(i.ended, work) }

// Status describes the instance now.
func (i *Instance) Status() (status Status) {
	i.inspect(func(m *machine) { status = m.status() })
	return status
}

// Listing is what the latest process offered, or nil.
func (i *Instance) Listing() *catalog.Listing { return i.listing.Load() }

// Upkeep reaches the running process's lists and subscriptions. It is nil while there is no process.
func (i *Instance) Upkeep() (upkeep *Upkeep) {
	i.inspect(func(m *machine) {
		if m.process != nil {
			upkeep = m.process.upkeep
		}
	})
	return upkeep
}

// Memory measures the running process. It is 0 if there is none, or if it cannot be measured.
func (i *Instance) Memory() int64 {
	if upkeep := i.Upkeep(); upkeep != nil {
		return upkeep.conn.Usage().Memory
	}
	return 0
}

// Start has one start tried with no caller waiting for it, and counts as a use. It reports false if the instance is retired.
func (i *Instance) Start() (ok bool) {
	i.update(func(m *machine) { ok = m.want(once) })
	return ok
}

// StartToList keeps trying until a process has listed. That then ends, unless it is permanent or a caller has come.
func (i *Instance) StartToList() {
	i.update(func(m *machine) {
		if i.Plan.IsPermanent() {
			m.want(always)
		} else {
			m.want(toList)
		}
	})
}

// AwaitStart returns once the start under way has succeeded, and at once with the error if the last one failed or there is no room.
// With a patience above 0, it gives up when the start has taken that long.
func (i *Instance) AwaitStart(ctx context.Context, patience time.Duration) (err error) {
	if patience > 0 {
		var deadline time.Time
		i.inspect(func(m *machine) { deadline = m.wantedAt.Add(patience) })
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline, StillStarting(i.Plan.Server.Name))
		defer cancel()
	}
	gaveUp := i.await(ctx, func(m *machine) bool {
		switch {
		case m.startErr != nil:
			err = m.startErr
		case m.retired:
			err = ErrRetired
		default:
			err = m.lackOfRoom()
		}
		return err != nil || m.state == Ready || !m.isWanted()
	})
	if gaveUp != nil {
		return gaveUp
	}
	return err
}

// Retire ends the instance once its running calls have. The callers who wait get ErrRetired.
func (i *Instance) Retire() { i.update(func(m *machine) { m.retired = true }) }

// RetireIfUnused is Retire for an instance that no caller waits for or uses.
func (i *Instance) RetireIfUnused() {
	i.update(func(m *machine) { m.retired = m.retired || !m.isInUse() })
}

// IsRetired reports whether the instance takes no new callers.
func (i *Instance) IsRetired() (retired bool) {
	i.inspect(func(m *machine) { retired = m.retired })
	return retired
}

// RetireWith retires the instance when a credential is revoked, in place of any earlier credential. revoked may be nil.
func (i *Instance) RetireWith(revoked context.Context) {
	if revoked != nil && revoked.Err() != nil {
		i.Retire()
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if revoked == i.revoked || i.machine.retired {
		return
	}
	i.unwatch()
	i.revoked = revoked
	if revoked != nil {
		i.unwatch = context.AfterFunc(revoked, i.Retire)
	}
}

// Restart ends the process once its calls have, or after drainTimeout, and forgets its failures. New calls wait for the next one.
// The channel is closed when nothing from before is left.
func (i *Instance) Restart(drainTimeout time.Duration) <-chan struct{} {
	ended := make(chan struct{})
	i.listing.Store(nil)
	i.update(func(m *machine) {
		m.isFailing, m.startErr, m.failure.NextStart = false, nil, time.Time{}
		current := m.attempt
		if current == nil {
			close(ended)
			return
		}
		ended = current.done
		if m.process == nil {
			m.stop()
			return
		}
		m.process.restarting = true
		m.process.stopReason = "your process was ended, since the operator restarted the server"
		cutOff := time.AfterFunc(drainTimeout, func() { current.abort(errCutOff) })
		context.AfterFunc(current.ctx, func() { cutOff.Stop() })
	})
	return ended
}

package instance

import (
	"context"
	"sync"
	"time"

	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/fault"
)

// The longest pauses that a call sits out: before a server that was working restarts, and before one that failed is tried again.
const (
	waitForRestart = 5 * time.Second
	waitForRetry   = time.Second
)

// Access is what a call does to its server's files.
type Access uint8

// The kinds of access.
const (
	ReadOnly Access = iota
	// MayWrite is for a tool that does not say.
	MayWrite
	// Writes is for a tool which says that it changes its server's own data.
	Writes
)

// Lease keeps a process from being stopped while a call uses it.
type Lease struct {
	Conn     *upstream.Conn
	Instance *Instance

	process *process
	access  Access
}

// Acquire returns a lease, and starts the process or waits for its restart if need be.
func (i *Instance) Acquire(ctx context.Context, access Access) (Lease, error) {
	w := waiter{Lease: Lease{Instance: i, access: access}}
	i.update(w.arrive)
	if w.process == nil && w.err == nil {
		w.wait(ctx)
	}
	if w.err != nil {
		return Lease{}, w.err
	}
	w.beginWrite()
	return w.Lease, nil
}

// Rejoin is Acquire for a request about what a process already holds, such as a task, which a draining process still takes.
func (i *Instance) Rejoin(ctx context.Context) (Lease, error) {
	w := waiter{Lease: Lease{Instance: i}}
	i.update(func(m *machine) {
		if m.state == Draining {
			w.take(m)
		}
	})
	if w.process != nil {
		return w.Lease, nil
	}
	return i.Acquire(ctx, ReadOnly)
}

// Load orders replicas.
type Load struct {
	IsReady, IsIdle bool
	// Calls are those in flight, and Served all so far.
	Calls  int
	Served uint64
}

// Load is how busy the instance is.
func (i *Instance) Load() (load Load) {
	i.inspect(func(m *machine) {
		load = Load{IsReady: m.accepts(ReadOnly), IsIdle: m.state == Idle && !m.isWanted(), Calls: m.waiting, Served: m.served}
		if m.process != nil {
			load.Calls += m.process.leases
		}
	})
	return load
}

// waiter is a caller on the way to a lease, or to err.
type waiter struct {
	Lease
	err error
	// failedStarts is the instance's count when the caller came.
	failedStarts int
}

func (w *waiter) arrive(m *machine) {
	m.served++
	m.waiting++
	w.failedStarts = m.failedStarts
	w.try(m)
}

// try ends the wait if it can.
func (w *waiter) try(m *machine) {
	pause := time.Duration(0)
	if m.state == Backoff {
		pause = time.Until(m.failure.NextStart)
	}
	// The pool makes a new instance, so that a call that may write need neither undo a write nor wait for a long call.
	if w.access != ReadOnly && m.isStaleWithNoTask() {
		m.retired = true
		m.transition()
	}
	switch {
	case m.accepts(w.access):
		w.take(m)
	case m.failedStarts > w.failedStarts && m.startErr != nil:
		w.err = m.startErr
	case m.retired:
		w.err = ErrRetired
	case pause > waitForRestart, pause > waitForRetry && !m.failure.Crashed:
		w.err = Unavailable(w.Instance.Plan.Server.Name, m.failure)
	default:
		return
	}
	m.waiting--
	m.idleSince = time.Now()
}

func (w *waiter) take(m *machine) {
	w.process, w.Conn = m.process, m.process.Conn
	w.process.leases++
	w.process.mayHaveWritten = w.process.mayHaveWritten || w.access != ReadOnly
	if w.access == Writes {
		w.process.writers++
	}
}

func (w *waiter) wait(ctx context.Context) {
	i := w.Instance
	i.options.DemandChanged()
	patience := time.NewTicker(i.Plan.Server.CallTimeout)
	defer patience.Stop()
	for {
		changed := i.changed.Changed()
		i.inspect(w.try)
		if w.process != nil || w.err != nil {
			i.update(func(*machine) {}) // it may have been the last reason to start, or to stay fresh
			return
		}
		var gaveUp error
		select {
		case <-changed:
		case <-patience.C:
			i.inspect(func(m *machine) { gaveUp = m.lackOfRoom() })
		case <-ctx.Done():
			gaveUp = context.Cause(ctx)
		}
		if gaveUp != nil {
			w.err = gaveUp
			i.update(func(m *machine) { m.waiting-- })
			return
		}
	}
}

// Release ends the lease.
func (l Lease) Release() {
	i := l.Instance
	var isUnused bool
	i.update(func(m *machine) {
		l.process.leases--
		if l.access == Writes {
			l.process.writers--
		}
		isUnused = l.process.leases == 0
		m.idleSince = time.Now()
	})
	l.endWrite()
	if isUnused {
		i.options.DemandChanged()
	}
}

func (l Lease) beginWrite() {
	if l.access != ReadOnly {
		l.Instance.options.Writes.BeginWrite()
	}
}

// endWrite has the processes replaced that started beside this one, and so have missed the write.
func (l Lease) endWrite() {
	if l.access == ReadOnly {
		return
	}
	var outdated []*Instance
	var waited time.Duration
	l.Instance.inspect(func(*machine) { outdated, waited = l.process.successors, l.process.handoverWithin })
	for _, successor := range outdated {
		successor.markStale(handoverGrowth * waited)
	}
	l.Instance.options.Writes.EndWrite()
}

// Hold keeps the process from counting as idle until release is called, even after the lease has ended.
// A task may write for as long as it is held and its process runs.
func (l Lease) Hold() (release func()) {
	l.Instance.update(func(*machine) { l.process.holds++ })
	l.beginWrite()
	released := make(chan struct{})
	endWrite := sync.OnceFunc(l.endWrite)
	go func() {
		select {
		case <-l.Conn.Done():
			endWrite()
		case <-released:
		}
	}()
	return sync.OnceFunc(func() {
		close(released)
		l.Instance.update(func(*machine) { l.process.holds-- })
		endWrite()
		l.Instance.options.DemandChanged()
	})
}

// HasCurrentAccount reports whether the process's user still has the secrets that it was started with.
func (l Lease) HasCurrentAccount(ctx context.Context) (bool, error) {
	if isCurrent := l.process.Account.IsCurrent; isCurrent != nil {
		return isCurrent(ctx)
	}
	return true, nil
}

// Upkeep reaches the process's lists and subscriptions.
func (l Lease) Upkeep() *Upkeep { return l.process.upkeep }

// TakeFirstReply reports true once for each process.
func (l Lease) TakeFirstReply() bool {
	return !l.process.hasReplied.Load() && l.process.hasReplied.CompareAndSwap(false, true)
}

// Unavailable is a failure as a caller is told of it.
func Unavailable(server string, failure Failure) error {
	err := fault.New(fault.ServerUnavailable, "server %q is not running: %s (see GET /servers)", server, failure.Reason)
	err.Server, err.RetryAfter = server, max(0, time.Until(failure.NextStart))
	return err
}

// StillStarting is the error for a caller who does not wait for a start.
func StillStarting(server string) error {
	return fault.New(fault.ServerStarting, "server %q is still starting: ask again in a moment", server)
}

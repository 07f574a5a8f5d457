package instance

import (
	"context"
	"time"
)

const (
	// handoverWithin is how long a successor waits for calls that do not say whether they write.
	handoverWithin = 2 * time.Second
	maxStaleDrain  = 30 * time.Second
)

// HandOver ends the process so that a successor sees all that it wrote, and returns when it has exited.
// A long call does not hold the successor up, unless its tool says that it writes. The two processes then run side by side,
// and each ends as soon as it is unused and may have missed a write.
func (i *Instance) HandOver(ctx context.Context, successor *Instance) error {
	var p *process
	err := i.await(ctx, func(m *machine) bool {
		p = m.process
		m.cancelRecovery()
		return m.state != Starting && (p == nil || !p.isFresh)
	})
	if err != nil || p == nil {
		return err
	}
	i.update(func(*machine) {
		p.pauses++
		p.isStale = true
	})
	defer i.update(func(*machine) { p.pauses-- })

	deadline := time.Now().Add(handoverWithin)
	defer time.AfterFunc(handoverWithin, i.changed.Broadcast).Stop()
	return i.await(ctx, func(m *machine) bool {
		if m.process != p {
			return true
		}
		mayRunBeside := m.state == Draining && !p.restarting && p.writers == 0 && !time.Now().Before(deadline)
		if mayRunBeside {
			p.successors = append(p.successors, successor)
		}
		return mayRunBeside
	})
}

// CancelRecovery gives up replacing a process that has crashed, unless a caller waits for it.
func (i *Instance) CancelRecovery() { i.update((*machine).cancelRecovery) }

// markStale has the process replaced once it is unused. One that is starting is started again, and a later one is not affected.
func (i *Instance) markStale() {
	i.update(func(m *machine) {
		if m.process != nil {
			m.process.isStale = true
		} else if m.state == Starting {
			m.stop()
		}
	})
}

// drainIfStale is for a writer who waits for the next process, which never comes while the calls of this one overlap.
// Each drain is bounded and followed by a gap as long, so that one long call does not lock the other callers out.
func (i *Instance) drainIfStale() {
	var drained *process
	var length time.Duration
	i.inspect(func(m *machine) {
		p := m.process
		if !m.isStaleWithNoTask() || time.Now().Before(p.nextStaleDrain) {
			return
		}
		p.staleDrain = min(max(handoverWithin, 2*p.staleDrain), maxStaleDrain)
		p.nextStaleDrain = time.Now().Add(2 * p.staleDrain)
		drained, length = p, p.staleDrain
	})
	if drained == nil {
		return
	}
	i.update(func(*machine) { drained.pauses++ })
	time.AfterFunc(length, func() { i.update(func(*machine) { drained.pauses-- }) })
	time.AfterFunc(2*length, i.changed.Broadcast)
}

// Leaving returns a channel that is closed at the exit of a process which is on its way out, or nil if there is none.
// isDraining is set while that still has calls to finish.
func (i *Instance) Leaving() (exited <-chan struct{}, isDraining bool) {
	i.inspect(func(m *machine) {
		if m.state == Stopping || m.attempt != nil && (m.retired || m.process != nil && m.process.isStale) {
			exited, isDraining = m.attempt.done, m.state == Ready || m.state == Draining
		}
	})
	return exited, isDraining
}

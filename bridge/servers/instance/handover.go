package instance

import (
	"context"
	"time"
)

const (
	// handoverWithin is how long a successor waits for calls that do not say whether they write.
	handoverWithin = 2 * time.Second
	// handoverGrowth lengthens that wait for each successor that had to be replaced in its turn,
	// so that a server whose long calls overlap is not restarted for ever.
	handoverGrowth = 4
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
	var patience time.Duration
	i.update(func(*machine) {
		p.pauses++
		p.isStale = true
		patience = p.handoverWithin
	})
	defer i.update(func(*machine) { p.pauses-- })

	deadline := time.Now().Add(patience)
	defer time.AfterFunc(patience, i.changed.Broadcast).Stop()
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
func (i *Instance) markStale(handoverWithin time.Duration) {
	i.update(func(m *machine) {
		if m.process != nil {
			m.process.isStale = true
			m.process.handoverWithin = handoverWithin
		} else if m.state == Starting {
			m.stop()
		}
	})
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

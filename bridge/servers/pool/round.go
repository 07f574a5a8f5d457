package pool

import (
	"cmp"
	"slices"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/wait"
)

const (
	// yieldAfter is how long a call waits for a process to fall idle before a busy one is asked to.
	yieldAfter = 5 * time.Second
	// maxListYield bounds that process's pause for a start that no call waits for, and that therefore never times out.
	maxListYield = 15 * time.Second
)

// round is one look at the slots that wait. It runs within Admission.schedule.
type round struct {
	*Admission
	// starts counts those that are computing, and ahead those of them that nobody waits for.
	starts, ahead int
	// full holds the limits that a slot waits for, which none behind it may then take.
	full map[*limit]bool
	// idle has the least recently used first. It is nil until it is needed.
	idle []*slot
}

func newRound(a *Admission) *round {
	r := &round{Admission: a, full: map[*limit]bool{}}
	for s := range a.admitted {
		if s.phase == computing {
			r.countStart(s)
		}
	}
	return r
}

func (r *round) countStart(s *slot) {
	if s.gate.isRemote {
		return
	}
	r.starts++
	if s.occupant.Priority() == launch.Ahead {
		r.ahead++
	}
}

func (r *round) admitWaiters() {
	waiters := r.waiting.All()
	priorities := make(map[*slot]launch.Priority, len(waiters))
	for _, s := range waiters {
		priorities[s] = s.occupant.Priority()
	}
	slices.SortStableFunc(waiters, func(a, b *slot) int { return cmp.Compare(priorities[a], priorities[b]) })
	for _, s := range waiters {
		if wait.IsClosed(s.cancelled) || !r.hasProcessorFor(s, priorities[s]) {
			continue
		}
		if lacking := r.claimAll(s, priorities[s]); lacking != nil {
			r.holdBack(s, lacking, priorities[s])
		} else {
			r.admit(s)
		}
	}
}

// hasProcessorFor keeps half of the cores from the starts that nobody waits for, and lets none of those hold up another.
func (r *round) hasProcessorFor(s *slot, priority launch.Priority) bool {
	if priority == launch.Ahead {
		return s.gate.isRemote || r.hasSpareProcessor()
	}
	return s.gate.isRemote || r.starts-r.ahead < r.maxStarts
}

func (r *round) hasSpareProcessor() bool { return r.starts < max(1, r.maxStarts/2) }

// claimAll returns the first limit that has no room for the slot, or nil.
func (r *round) claimAll(s *slot, priority launch.Priority) *limit {
	for _, l := range s.gate.limits {
		if r.full[l] && !s.isPermanent {
			return l
		}
	}
	for _, l := range s.gate.limits {
		if !r.makeRoom(s, l, priority) {
			s.release()
			return l
		}
	}
	return nil
}

func (r *round) makeRoom(s *slot, l *limit, priority launch.Priority) bool {
	for !s.claim(l) {
		switch {
		case priority == launch.Ahead:
			return false
		case r.evictFor(s, l):
		case s.isPermanent || len(r.evictable(l)) == 0: // no wait would make room
			s.claimOn(l).Force(s.gate.need(l))
			return true
		default:
			return false
		}
	}
	return true
}

func (r *round) admit(s *slot) {
	r.waiting.Serve(s.claimant.Name, s)
	r.admitted[s] = struct{}{}
	s.latest.taken, s.yieldUntil = time.Now(), time.Time{}
	for evicted := range r.evicted {
		if evicted.gate.isRemote == s.gate.isRemote {
			s.follows = append(s.follows, evicted.exited)
		}
	}
	r.countStart(s)
	close(s.granted)
}

func (r *round) holdBack(s *slot, lacking *limit, priority launch.Priority) {
	if s.toldOf != lacking {
		s.toldOf = lacking
		s.occupant.Queued(lacking.noRoom)
	}
	if r.full[lacking] || priority == launch.Ahead {
		return
	}
	r.full[lacking] = lacking.isModest(s.claimant) // one who is over their share holds nobody else up
	waited := time.Since(s.arrived)
	pause := waited / 2
	if priority != launch.ForCall {
		pause = min(pause, maxListYield)
	}
	if waited >= yieldAfter && time.Now().After(s.yieldUntil) {
		r.askToYield(s, lacking, pause)
	}
}

// askToYield deals with processes whose calls overlap, and which therefore never fall idle. Each is asked in its turn.
func (r *round) askToYield(waiter *slot, l *limit, pause time.Duration) {
	busy := slices.DeleteFunc(r.evictable(l), func(s *slot) bool {
		return s.phase != running || time.Now().Before(s.yieldUntil) || !mayEvict(waiter, s, l)
	})
	if len(busy) == 0 {
		return
	}
	asked := slices.MinFunc(busy, func(a, b *slot) int { return cmp.Or(a.yieldUntil.Compare(b.yieldUntil), a.arrived.Compare(b.arrived)) })
	waiter.yieldUntil = time.Now().Add(pause)
	asked.yieldUntil = waiter.yieldUntil.Add(pause) // its own callers get as long again
	asked.occupant.Yield(l.evicted, pause)
}

// trim evicts idle processes once those that run have grown past the budget. It spares the last, which could only start again.
func (r *round) trim() {
	for r.memory != nil && r.memory.Used() > r.memory.Limit() && len(r.evictable(r.memory)) > 1 {
		if !r.evictFor(nil, r.memory) {
			return
		}
	}
}

// evictFor evicts one idle process that counts against a limit, and reports whether there was one. waiter may be nil.
func (r *round) evictFor(waiter *slot, l *limit) bool {
	for _, s := range r.idleSlots() {
		if s.claims[l] == nil || !mayEvict(waiter, s, l) || !s.occupant.Evict(l.evicted) {
			continue
		}
		s.release()
		delete(r.admitted, s)
		r.evicted[s] = struct{}{}
		return true
	}
	return false
}

// mayEvict keeps one claimant's many sessions from pushing everybody else out.
func mayEvict(waiter, holder *slot, l *limit) bool {
	return waiter == nil || holder.claimant.Sole || l.isModest(waiter.claimant) || l.MayDisplace(waiter.claimant, holder.claimant)
}

func (r *round) evictable(l *limit) (slots []*slot) {
	for s := range r.admitted {
		if s.claims[l] != nil && !s.isPermanent {
			slots = append(slots, s)
		}
	}
	return slots
}

func (r *round) idleSlots() []*slot {
	if r.idle != nil {
		return r.idle
	}
	r.idle = []*slot{}
	since := map[*slot]time.Time{}
	for s := range r.admitted {
		if lastUsed, isIdle := s.occupant.IdleSince(); isIdle && !s.isPermanent {
			r.idle, since[s] = append(r.idle, s), lastUsed
		}
	}
	slices.SortFunc(r.idle, func(a, b *slot) int { return cmp.Or(since[a].Compare(since[b]), a.arrived.Compare(b.arrived)) })
	return r.idle
}

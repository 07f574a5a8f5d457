package pool

import (
	"fmt"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

// modestShare is the part of a limit, one in so many, up to which a claimant may evict anybody's idle process.
const modestShare = 5

// limit is one thing that processes can run out of.
type limit struct {
	*share.Pool
	// noRoom is for those who wait, and evicted for those whose process is ended.
	noRoom  error
	evicted string
}

func newLimit[N ~int | ~int64](size N, statement, advice string) *limit {
	return &limit{
		Pool: share.NewPool(size),
		noRoom: fault.New(fault.Overloaded, "there is no room for another process yet, since %s and none is idle: try again, or %s",
			statement, advice),
		evicted: fmt.Sprintf("your process was ended to make room for another, since %s", statement),
	}
}

func (l *limit) isModest(claimant share.Claimant) bool {
	return claimant.Sole || l.Held(claimant)*modestShare <= l.Limit()
}

// phase is how far a slot's process has come.
type phase uint8

const (
	// computing is a start that counts against Limits.Starts.
	computing phase = iota
	// stalled is a start that waits for something else than the processor, such as a download.
	stalled
	running
)

// slot is one process, from its wish to start to its exit.
type slot struct {
	gate        *gate
	isPermanent bool
	arrived     time.Time
	// cancelled is closed when nobody wants the start any more.
	cancelled <-chan struct{}
	transport atomic.Pointer[upstream.Transport]
	// granted is closed once the slot holds its claims. follows is set by then, to the exits of the evicted processes.
	granted chan struct{}
	follows []<-chan struct{}
	exited  chan struct{}

	// The rest belongs to the Admission.
	claimant share.Claimant
	occupant launch.Occupant
	claims   map[*limit]*share.Claim
	phase    phase
	// latest is the last reading, or holds only the time of the admission.
	latest reading
	// toldOf is the limit that the occupant knows it waits for.
	toldOf *limit
	// yieldUntil is when the busy process that was asked to make room for this one, or this one for another, is free again.
	yieldUntil time.Time
}

// reading is one measurement of a slot's process.
type reading struct {
	upstream.Usage
	taken time.Time
}

func (s *slot) read() reading {
	latest := reading{taken: time.Now()}
	if transport := s.transport.Load(); transport != nil {
		latest.Usage = upstream.UsageOf(*transport)
	}
	return latest
}

// record takes up a reading, and reports whether that is the memory of a process which has started.
func (s *slot) record(latest reading, memory *limit) (isSize bool) {
	if s.phase != running && latest.taken.Sub(s.latest.taken) >= busyInterval {
		s.phase = stalled
		if latest.CPUTime != s.latest.CPUTime {
			s.phase = computing
		}
		s.latest = latest
	}
	claim := s.claims[memory]
	if claim == nil || latest.Memory == 0 {
		return false
	}
	if s.phase == running || latest.Memory > s.gate.need(memory) {
		claim.Force(latest.Memory)
	}
	return s.phase == running
}

// claim takes the slot's part of a limit, unless that is more than its claimant's share.
func (s *slot) claim(l *limit) bool { return s.claimOn(l).Resize(s.gate.need(l)) }

func (s *slot) claimOn(l *limit) *share.Claim {
	if s.claims == nil {
		s.claims = map[*limit]*share.Claim{}
	}
	if s.claims[l] == nil {
		claimant := s.claimant
		claimant.Admin = false // no process can have memory that is not there
		s.claims[l] = new(l.Claim(claimant))
	}
	return s.claims[l]
}

func (s *slot) release() {
	for _, claim := range s.claims {
		claim.Release()
	}
	s.claims = nil
}

// Assign implements launch.Slot.
func (s *slot) Assign(claimant share.Claimant, occupant launch.Occupant) (assigned bool) {
	s.gate.admission.update(func() {
		assigned = s.claims != nil
		ordinary := share.Claimant{Name: claimant.Name, Group: claimant.Group}
		for l := range s.claims {
			assigned = assigned && (l.isModest(claimant) || l.Fits(ordinary, s.gate.need(l)))
		}
		if !assigned {
			return
		}
		s.release()
		s.claimant, s.occupant = claimant, occupant
		for _, l := range s.gate.limits {
			s.claimOn(l).Force(s.gate.need(l))
		}
	})
	return assigned
}

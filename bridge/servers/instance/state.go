package instance

import (
	"context"
	"errors"
	"time"

	"mcpbridge/bridge/servers/launch"
)

// State is where an instance stands.
type State uint8

// The states. An instance goes round from Idle to Idle, once for each process, until it has Ended.
const (
	// Idle has no process, and starts one when there is demand.
	Idle State = iota
	// Queued waits for the processes that it follows, or for admission.
	Queued
	Starting
	Ready
	// Draining lets the running calls finish. New ones wait for the next process.
	Draining
	Stopping
	// Backoff is the pause after a failure.
	Backoff
	Ended
)

// demand is what an instance starts for, besides the callers who wait for it. Each covers those before it.
type demand uint8

const (
	noDemand demand = iota
	// toRecover replaces a process that has crashed, if there is room.
	toRecover
	// once tries one start.
	once
	// toList tries until a process has listed, and then ends that unless a caller has come.
	toList
	always
)

// Failure is how a process ended by itself, or why one did not start.
type Failure struct {
	// Reason holds no secret. Explanation is the line of stderr that most likely says why, and is for operators.
	Reason, Explanation string
	// Crashed is set for a process that had started.
	Crashed   bool
	NextStart time.Time
}

// Status is a snapshot of an instance.
type Status struct {
	State State
	// Failure is the latest, and IsFailing is set until a process has started after it.
	Failure
	IsFailing bool
	Restarts  int
	// IsWanted is set while a process is to start, and IsRestarting while one drains for the operator.
	IsWanted, IsRestarting bool
	// NoRoom says why admission keeps its start waiting, or is nil.
	NoRoom error
}

// attempt is one way round from Idle to Idle.
type attempt struct {
	ctx context.Context
	// abort ends the start, the process or the pause that is under way.
	abort context.CancelCauseFunc
	done  chan struct{}
	// noRoom says why admission keeps it waiting, or is nil.
	noRoom error
}

var errStopped = errors.New("the bridge ended the process")

// machine is an instance's state, and the rules by which that changes. It is not safe for concurrent use.
type machine struct {
	state  State
	demand demand
	// retired is set once the instance takes no new callers.
	retired bool
	// attempt is nil while the state is Idle or Ended, and process unless it is Ready, Draining or Stopping.
	attempt *attempt
	process *process

	// waiting counts the callers who have no lease yet, and served all callers so far.
	waiting   int
	served    uint64
	idleSince time.Time
	// wantedAt is when the latest attempt began.
	wantedAt time.Time

	failure   Failure
	isFailing bool
	restarts  int
	// failedStarts counts them, and startErr is what the latest gave to callers.
	failedStarts int
	startErr     error
}

func (m *machine) isWanted() bool { return !m.retired && (m.waiting > 0 || m.demand != noDemand) }

// transition takes the state that follows from the rest, after any change to that.
func (m *machine) transition() {
	switch m.state {
	case Queued:
		if !m.isWanted() {
			m.stop()
		}
	case Starting, Backoff:
		if m.retired {
			m.stop()
		}
	case Ready, Draining:
		p := m.process
		isFinal := m.retired || p.restarting
		switch {
		case isFinal && p.leases == 0, p.isUnused() && (p.isStale || p.pauses > 0):
			m.stop()
		case isFinal || p.pauses > 0:
			m.state = Draining
		default:
			m.state = Ready
		}
	case Idle, Stopping, Ended:
	}
}

func (m *machine) stop() {
	if m.process != nil {
		m.state = Stopping
	}
	m.attempt.abort(errStopped)
}

// want raises the demand, and reports false if the instance is retired.
func (m *machine) want(wanted demand) bool {
	m.idleSince = time.Now()
	if m.state != Ready || wanted == always {
		m.demand = max(m.demand, wanted)
	}
	if m.state == Idle {
		m.wantedAt = time.Now()
	}
	if m.state == Idle && !m.isFailing { // its user may have signed in since
		m.startErr = nil
	}
	return !m.retired
}

func (m *machine) cancelRecovery() {
	if m.demand == toRecover {
		m.demand = noDemand
	}
}

// begin reports whether the attempt follows a failure.
func (m *machine) begin(next *attempt) (isRetry bool) {
	m.state, m.attempt, m.wantedAt = Queued, next, time.Now()
	if m.isFailing {
		m.restarts++
	}
	return m.isFailing
}

func (m *machine) markReady(p *process, plan *launch.Plan) {
	ranOnlyToList := m.demand == toList && m.waiting == 0
	m.state, m.process, m.idleSince = Ready, p, time.Now()
	m.demand, m.isFailing, m.startErr = noDemand, false, nil
	if plan.IsPermanent() {
		m.demand = always
	}
	p.isFresh = !ranOnlyToList
	if ranOnlyToList || m.attempt.ctx.Err() != nil {
		m.stop()
	}
}

func (m *machine) failStart(err error) {
	m.failedStarts++
	m.startErr = err
}

// expire ends the process of an instance that has been unused for long, and forgets its failure.
func (m *machine) expire(retire bool) {
	m.retired = m.retired || retire
	m.demand, m.isFailing = noDemand, false
	if m.attempt != nil {
		m.stop()
	}
}

func (m *machine) isInUse() bool {
	return m.waiting > 0 || m.demand > toRecover || m.process != nil && !m.process.isUnused()
}

// lackOfRoom says why admission keeps the instance waiting, or is nil.
func (m *machine) lackOfRoom() error {
	if m.state != Queued {
		return nil
	}
	return m.attempt.noRoom
}

// isIdle reports whether a process is running, and nothing would be cut off by its end.
func (m *machine) isIdle() bool {
	return m.state == Ready && m.waiting == 0 && m.process.isUnused() && !m.process.Conn.Router.HasQuestions()
}

func (m *machine) isStaleWithNoTask() bool {
	return m.state == Ready && m.process.isStale && m.process.holds == 0
}

// accepts reports whether a call can have the process now.
func (m *machine) accepts(access Access) bool {
	return m.state == Ready && !m.process.Conn.Ended() && (access != Writes || !m.process.isStale)
}

func (m *machine) status() Status {
	return Status{
		State: m.state, Failure: m.failure, IsFailing: m.isFailing, Restarts: m.restarts,
		IsWanted: m.isWanted(), IsRestarting: m.process != nil && m.process.restarting, NoRoom: m.lackOfRoom(),
	}
}

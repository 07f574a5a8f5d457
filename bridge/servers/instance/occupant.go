package instance

import (
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
)

// occupant is one attempt of an instance, as admission sees it.
type occupant struct {
	instance *Instance
	attempt  *attempt
}

// update does nothing once the attempt is over.
func (o occupant) update(change func(*machine)) {
	o.instance.update(func(m *machine) {
		if m.attempt == o.attempt {
			change(m)
		}
	})
}

func (o occupant) Priority() (priority launch.Priority) {
	o.instance.inspect(func(m *machine) {
		switch {
		case m.waiting > 0:
			priority = launch.ForCall
		case m.demand == toRecover:
			priority = launch.Ahead
		default:
			priority = launch.ForLists
		}
	})
	return priority
}

func (o occupant) Queued(noRoom error) {
	o.update(func(m *machine) { m.state, m.attempt.noRoom = Queued, noRoom })
}

func (o occupant) Admitted() {
	o.update(func(m *machine) { m.state, m.attempt.noRoom = Starting, nil })
}

func (o occupant) IdleSince() (since time.Time, isIdle bool) {
	o.instance.inspect(func(m *machine) { since, isIdle = m.idleSince, m.attempt == o.attempt && m.isIdle() })
	return since, isIdle
}

func (o occupant) Evict(reason string) (evicted bool) {
	o.update(func(m *machine) {
		evicted = m.isIdle()
		if !evicted {
			return
		}
		m.process.stopReason = reason
		// A user's instance stays, so that their lists do. Sessions come in any number.
		m.retired = o.instance.Plan.Server.Scope == config.ScopeSession
		m.stop()
	})
	return evicted
}

func (o occupant) Yield(reason string, limit time.Duration) {
	o.update(func(m *machine) {
		p := m.process
		if m.state != Ready || p.isFresh || p.holds > 0 || p.Conn.Router.HasQuestions() {
			return
		}
		p.pauses++
		p.stopReason = reason
		time.AfterFunc(limit, func() {
			o.update(func(*machine) {
				p.pauses--
				p.stopReason = ""
			})
		})
	})
}

// Package alarm has timers for deadlines that nearly always go unused. Setting and
// stopping one only links and unlinks it, where a runtime timer allocates and reorders a heap.
package alarm

import (
	"sync"
	"time"
)

// resolution is how late an alarm may ring, which bounds how often the clock walks its list.
const resolution = 5 * time.Millisecond

// Sleeper is what an alarm wakes. Wake must not block or use the Clock.
type Sleeper interface{ Wake() }

// Alarm is one deadline, meant to be a field of its owner. Its zero value is not set.
type Alarm struct {
	previous, next *Alarm
	at             time.Time
	sleeper        Sleeper
}

// Clock rings alarms. Its zero value is ready, and it is safe for concurrent use.
type Clock struct {
	mu    sync.Mutex
	first *Alarm
	timer *time.Timer
	// due is when timer fires, and zero while it is stopped.
	due time.Time
}

// Set makes an alarm ring once, in place of any time that it had.
func (c *Clock) Set(a *Alarm, at time.Time, sleeper Sleeper) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.sleeper == nil {
		if a.next, c.first = c.first, a; a.next != nil {
			a.next.previous = a
		}
	}
	a.at, a.sleeper = at, sleeper
	if c.due.IsZero() || at.Before(c.due) {
		c.arm(at)
	}
}

// Stop makes sure that an alarm does not ring from now on.
func (c *Clock) Stop(a *Alarm) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlink(a)
}

func (c *Clock) unlink(a *Alarm) {
	switch {
	case a.sleeper == nil:
		return
	case a.previous == nil:
		c.first = a.next
	default:
		a.previous.next = a.next
	}
	if a.next != nil {
		a.next.previous = a.previous
	}
	*a = Alarm{}
}

func (c *Clock) arm(at time.Time) {
	c.due = at
	if wait := max(time.Until(at), resolution); c.timer == nil {
		c.timer = time.AfterFunc(wait, c.ring)
	} else {
		c.timer.Reset(wait)
	}
}

func (c *Clock) ring() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, earliest := time.Now(), time.Time{}
	for a := c.first; a != nil; {
		next := a.next
		if !a.at.After(now) {
			a.sleeper.Wake()
			c.unlink(a)
		} else if earliest.IsZero() || a.at.Before(earliest) {
			earliest = a.at
		}
		a = next
	}
	if c.due = earliest; !earliest.IsZero() {
		c.arm(earliest)
	}
}

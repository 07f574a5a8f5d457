package upstream

import "sync"

// maxSubjects bounds what is remembered of a server whose tools keep changing their names.
const maxSubjects = 1 << 16

// habit is what is known of whether a tool asks questions.
type habit uint8

const (
	// untried tools have not ended a call yet.
	untried habit = iota
	// quiet tools have not asked so far, which does not show that they never will.
	quiet
	asks
)

// Askers remembers which of a server's tools ask questions, for all of its processes. It is safe for concurrent use.
type Askers struct {
	// named are those that the operator has listed. It is nil if there is no such list.
	named map[string]bool

	mu      sync.RWMutex
	learned map[string]habit
}

// NewAskers takes the operator's list of the tools that ask, which is nil if there is none.
func NewAskers(named []string) *Askers {
	a := &Askers{learned: map[string]habit{}}
	if named != nil {
		a.named = map[string]bool{}
	}
	for _, tool := range named {
		a.named[tool] = true
	}
	return a
}

// isComplete reports whether the operator has said that no other tool asks.
func (a *Askers) isComplete() bool { return a != nil && a.named != nil }

func (a *Askers) habitOf(subject string) habit {
	if a == nil {
		return quiet
	}
	if a.named[subject] {
		return asks
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.isComplete() {
		return max(a.learned[subject], quiet)
	}
	return a.learned[subject]
}

// learn never forgets that a tool has asked.
func (a *Askers) learn(subject string, seen habit) {
	if a == nil || a.habitOf(subject) >= seen {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.learned) >= maxSubjects {
		clear(a.learned)
	}
	a.learned[subject] = max(a.learned[subject], seen)
}

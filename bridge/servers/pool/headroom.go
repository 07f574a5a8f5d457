package pool

// keptFree is the part of the memory, one in so many, that guesses leave to calls. A start that must evict waits for that exit.
const keptFree = 8

// HasHeadroom reports whether a start that nobody waits for would be admitted now, and would be in nobody's way.
func (a *Admission) HasHeadroom() bool {
	if a.memory != nil && a.memory.Limit()-a.memory.Used() < a.memory.Limit()/keptFree {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return newRound(a).hasSpareProcessor()
}

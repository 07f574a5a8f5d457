package config

import "runtime/debug"

const (
	minBudget, maxBudget Size = 8 << 20, 256 << 20
	// budgetsInLimit allows for copies and garbage, and for more than one kind of data piling up at once.
	budgetsInLimit = 8
)

// Budget is what each kind of data that callers can pile up may hold: bodies, arguments, kept results, events.
// It shrinks to fit the Go runtime's memory limit.
func Budget() Size {
	return min(max(Size(debug.SetMemoryLimit(-1)/budgetsInLimit), minBudget), maxBudget)
}

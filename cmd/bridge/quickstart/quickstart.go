// Package quickstart keeps the garbage collector from running while the libraries initialise. Importing it is enough.
// Packages initialise by import path as soon as their own imports have, so this one, with few, comes early.
package quickstart

import (
	"os"
	"runtime/debug"
)

func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400) // main then fits it to the heap
	}
}

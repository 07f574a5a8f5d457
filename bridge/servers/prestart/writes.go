package prestart

import "sync/atomic"

// Writes counts the calls that may be changing a server's files, under its present settings or earlier ones.
// The zero Writes is ready, and is safe for concurrent use.
type Writes struct {
	running atomic.Int64
	// starter is the one whose spare a write makes stale, or nil.
	starter atomic.Pointer[Starter]
}

// BeginWrite implements instance.WriteWatcher.
func (w *Writes) BeginWrite() {
	w.running.Add(1)
	if starter := w.starter.Load(); starter != nil {
		starter.discardStale()
	}
}

// EndWrite implements instance.WriteWatcher.
func (w *Writes) EndWrite() {
	left := w.running.Add(-1)
	if starter := w.starter.Load(); left == 0 && starter != nil {
		starter.resume()
	}
}

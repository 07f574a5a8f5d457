package wasm

import "sync/atomic"

// memory is a guest's linear memory. It is reserved whole, so growing copies nothing, and only touched pages cost anything.
type memory struct {
	reserved []byte
	exceeded func()
	// size is kept for Guest.Usage.
	size *atomic.Int64
}

// Reallocate implements experimental.LinearMemory.
func (m *memory) Reallocate(size uint64) []byte {
	if size > uint64(len(m.reserved)) {
		m.exceeded()
		return nil
	}
	m.size.Store(int64(size))
	return m.reserved[:size:size]
}

// Free does nothing: the reservation is released once the guest's code can no longer be running.
func (*memory) Free() {}

// Package nonblock reads and writes sockets and pipes without telling the scheduler that the call may block.
//
// They are non-blocking, so it cannot. Yet an ordinary call wakes the runtime's monitor thread, and one that
// takes over 20 µs, as a write that wakes its reader does, has its processor handed to another thread.
// For small messages those context switches cost more than the calls do.
package nonblock

import (
	"io"
	"syscall"
)

// Stream is a socket or a pipe that Go's poller has taken on.
type Stream interface {
	io.ReadWriter
	syscall.Conn
}

//go:build !linux

package nonblock

import "io"

// Direct returns the stream as it is: only Linux lets a program make system calls of its own.
func Direct(stream Stream) io.ReadWriter { return stream }

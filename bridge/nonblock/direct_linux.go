package nonblock

import (
	"io"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxDirect keeps a call short, since the collector cannot stop a thread that is in one.
const maxDirect = 64 << 10

// Direct returns the quick way to a stream. Its deadlines, its Close and its errors stay the stream's own,
// except that a reset, which a socket reports only once, reads as the end of the stream.
func Direct(stream Stream) io.ReadWriter {
	raw, err := stream.SyscallConn()
	if err != nil || !neverBlocks(raw) {
		return stream
	}
	d := &direct{stream: stream, raw: raw}
	d.read.attempt = func(fd uintptr) (done bool) { return d.read.call(syscall.SYS_READ, fd) != syscall.EAGAIN }
	d.write.attempt = func(fd uintptr) (done bool) { return d.write.call(syscall.SYS_WRITE, fd) != syscall.EAGAIN }
	return d
}

// neverBlocks is false for a file that the poller has refused. A direct call on that would stop the whole program at the next collection.
func neverBlocks(raw syscall.RawConn) (never bool) {
	_ = raw.Control(func(fd uintptr) {
		flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
		never = err == nil && flags&unix.O_NONBLOCK != 0
	})
	return never
}

type direct struct {
	stream      Stream
	raw         syscall.RawConn
	read, write transfer
}

// transfer holds the arguments of attempt, which is made once so that no call allocates.
type transfer struct {
	mu      sync.Mutex
	attempt func(fd uintptr) (done bool)
	buffer  []byte
	moved   int
}

func (t *transfer) call(number, fd uintptr) syscall.Errno {
	n, _, errno := syscall.RawSyscall(number, fd, uintptr(unsafe.Pointer(&t.buffer[0])), uintptr(len(t.buffer)))
	if errno == 0 {
		t.moved = int(n)
	}
	return errno
}

// run returns 0 for whatever is not plain progress. The stream's own method then meets the same cause, and names it.
func (t *transfer) run(poll func(func(uintptr) bool) error, buffer []byte) int {
	if len(buffer) == 0 || len(buffer) > maxDirect {
		return 0
	}
	t.buffer, t.moved = buffer, 0
	_ = poll(t.attempt)
	t.buffer = nil
	return t.moved
}

func (d *direct) Read(p []byte) (int, error) {
	d.read.mu.Lock()
	defer d.read.mu.Unlock()
	if n := d.read.run(d.raw.Read, p); n > 0 {
		return n, nil
	}
	return d.stream.Read(p)
}

func (d *direct) Write(p []byte) (int, error) {
	d.write.mu.Lock()
	defer d.write.mu.Unlock()
	n := d.write.run(d.raw.Write, p)
	if n == len(p) {
		return n, nil
	}
	rest, err := d.stream.Write(p[n:])
	return n + rest, err
}

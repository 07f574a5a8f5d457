package wasm

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/tetratelabs/wazero/experimental/sys"
)

// input is a guest's stdin. The bridge writes and closes it, and the guest reads and polls it.
type input struct {
	chunks   chan []byte
	closed   <-chan struct{}
	close    context.CancelFunc
	activity *activity

	// Only the guest touches these.
	unread      []byte
	nonblocking bool
}

func newInput(ctx context.Context, activity *activity, nonblocking bool) *input {
	open, cancel := context.WithCancel(ctx)
	return &input{chunks: make(chan []byte), closed: open.Done(), close: cancel, activity: activity, nonblocking: nonblocking}
}

func (in *input) Write(text []byte) (int, error) {
	select {
	case in.chunks <- bytes.Clone(text):
		return len(text), nil
	case <-in.closed:
		return 0, io.ErrClosedPipe
	}
}

func (in *input) Close() error {
	in.close()
	return nil
}

func (in *input) Read(into []byte) (int, error) {
	if in.nonblocking && !in.await(0) {
		return 0, sys.EAGAIN
	}
	in.await(-1)
	if len(in.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(into, in.unread)
	in.unread = in.unread[n:]
	in.activity.mark(&in.activity.read)
	return n, nil
}

// Poll implements sys.Pollable.
func (in *input) Poll(_ sys.Pflag, timeoutMillis int32) (bool, sys.Errno) {
	return in.await(time.Duration(timeoutMillis) * time.Millisecond), 0
}

// await reports whether a read would return at once. A negative limit is none.
func (in *input) await(limit time.Duration) bool {
	if len(in.unread) > 0 {
		return true
	}
	select {
	case in.unread = <-in.chunks:
		return true
	case <-in.closed:
		return true
	default:
	}
	if limit == 0 {
		return false
	}
	var expired <-chan time.Time
	if limit > 0 {
		expired = time.After(limit)
	}
	defer in.activity.pause()()
	select {
	case in.unread = <-in.chunks:
	case <-in.closed:
	case <-expired:
		return false
	}
	return true
}

// output is a guest's stdout.
type output struct {
	io.Writer
	activity *activity
}

func (out output) Write(text []byte) (int, error) {
	defer out.activity.mark(&out.activity.wrote)
	return out.Writer.Write(text)
}

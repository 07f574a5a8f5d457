//go:build unix

package nonblock

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"
)

func pipe(t *testing.T) (from, to *os.File) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = from.Close(), to.Close() })
	return from, to
}

func TestBytesArriveWholeWhateverTheSizesOfWritesAndReads(t *testing.T) {
	from, to := pipe(t)
	sent := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	size := func(dice *rand.Rand) int { return dice.IntN(1 << dice.IntN(19)) }
	go func() {
		defer func() { _ = to.Close() }()
		out, dice := Direct(to), rand.New(rand.NewPCG(1, 1))
		for rest := sent; len(rest) > 0; {
			want := min(size(dice), len(rest))
			if n, err := out.Write(rest[:want]); n != want || err != nil {
				t.Errorf("wrote %d of %d: %v", n, want, err)
				return
			}
			rest = rest[want:]
		}
	}()
	var got []byte
	in, dice, buffer := Direct(from), rand.New(rand.NewPCG(2, 2)), make([]byte, 1<<18)
	for {
		n, err := in.Read(buffer[:size(dice)])
		if got = append(got, buffer[:n]...); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes that differ from the %d sent", len(got), len(sent))
	}
}

func TestFailuresAreThoseOfTheStream(t *testing.T) {
	read := func(from, _ *os.File) error { _, err := Direct(from).Read(make([]byte, 8)); return err }
	fill := func(_, to *os.File) (err error) {
		for out := Direct(to); err == nil; {
			_, err = out.Write(make([]byte, 1000))
		}
		return err
	}
	for name, test := range map[string]struct {
		use, interrupt func(from, to *os.File) error
		want           error
	}{
		"a read's deadline":  {read, func(from, _ *os.File) error { return from.SetReadDeadline(time.Now()) }, os.ErrDeadlineExceeded},
		"a write's deadline": {fill, func(_, to *os.File) error { return to.SetWriteDeadline(time.Now()) }, os.ErrDeadlineExceeded},
		"closed in a read":   {read, func(from, _ *os.File) error { return from.Close() }, os.ErrClosed},
		"closed in a write":  {fill, func(_, to *os.File) error { return to.Close() }, os.ErrClosed},
		"the reader left":    {fill, func(from, _ *os.File) error { return from.Close() }, syscall.EPIPE},
	} {
		from, to := pipe(t)
		time.AfterFunc(10*time.Millisecond, func() { _ = test.interrupt(from, to) })
		if err := test.use(from, to); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestAStreamThatCanBlockIsLeftAlone(t *testing.T) {
	from, _ := pipe(t)
	if err := syscall.SetNonblock(int(from.Fd()), false); err != nil {
		t.Fatal(err)
	}
	if Direct(from) != io.ReadWriter(from) {
		t.Error("it is read directly")
	}
}

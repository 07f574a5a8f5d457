package process

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
)

const maxStderrLine = 4 << 10

// pipes is one side of a child's three standard streams.
type pipes struct{ stdin, stdout, stderr *os.File }

func openPipes() (ours, theirs pipes, err error) {
	theirs.stdin, ours.stdin, err = os.Pipe()
	if err == nil {
		ours.stdout, theirs.stdout, err = os.Pipe()
	}
	if err == nil {
		ours.stderr, theirs.stderr, err = os.Pipe()
	}
	if err != nil {
		ours.close()
		theirs.close()
	}
	return ours, theirs, err
}

func (p pipes) close() {
	for _, f := range []*os.File{p.stdin, p.stdout, p.stderr} {
		_ = f.Close() // fails only for an end that is closed or was never opened
	}
}

// readLines emits each line of r as valid UTF-8, without its line ending and
// without what lies past maxStderrLine.
func readLines(r io.Reader, emit func(string)) {
	in := bufio.NewReaderSize(r, maxStderrLine)
	for {
		line, err := in.ReadSlice('\n')
		if len(line) > 0 {
			emit(strings.ToValidUTF8(strings.TrimRight(string(line), "\r\n"), "?"))
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = in.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

package audit

import (
	"bytes"
	"fmt"
	"io"
)

// Tail passes on the last limit lines whose seq is above afterSeq, oldest first, without their line ends.
// It reads rotated files too, and returns the afterSeq that continues from there. It does not check the chain.
func Tail(path string, limit int, afterSeq int64, use func(line []byte) error) (lastSeq int64, err error) {
	return Selection{Limit: limit, Keep: func([]byte) bool { return true }}.Tail(path, afterSeq, use)
}

// Selection is the last lines of those that Keep wants.
type Selection struct {
	Limit int
	Keep  func(line []byte) bool
}

// Tail is the function of that name for a selection.
func (wanted Selection) Tail(path string, afterSeq int64, use func(line []byte) error) (lastSeq int64, err error) {
	files, err := takeSnapshot(path)
	if err != nil {
		return afterSeq, err
	}
	defer files.close()
	first, offset, lastSeq, err := files.findStart(wanted, afterSeq)
	for i := first; i < len(files.names) && err == nil; i, offset = i+1, 0 {
		err = files.read(i, func(file io.ReaderAt, size int64) error {
			return forward(file, offset, size, func(line []byte) error {
				if _, ok := headOf(line); ok {
					if line := bytes.TrimRight(line, "\r\n"); wanted.Keep(line) {
						return use(line)
					}
					return nil
				}
				if len(bytes.TrimSpace(line)) == 0 || torn(line) && !bytes.HasSuffix(line, []byte("\n")) {
					return nil
				}
				return fmt.Errorf("%s holds a line that is not a ledger line: `bridge audit verify` names it", files.names[i])
			})
		})
	}
	return lastSeq, err
}

// findStart walks back to the end of the newest line that is not wanted.
func (s *snapshot) findStart(wanted Selection, afterSeq int64) (first int, offset, lastSeq int64, err error) {
	lastSeq = afterSeq
	for i, found := len(s.names)-1, false; i >= 0 && !found && err == nil; i-- {
		err = s.read(i, func(file io.ReaderAt, size int64) error {
			for line, err := range backward(file, size) {
				if err != nil {
					return err
				}
				head, ok := headOf(line.text)
				if !ok {
					continue
				}
				lastSeq = max(lastSeq, head.Seq)
				found = wanted.Limit <= 0 || head.Seq <= afterSeq
				if found {
					first, offset = i, line.offset+int64(len(line.text))
					break
				}
				if wanted.Keep(bytes.TrimRight(line.text, "\r\n")) {
					wanted.Limit--
				}
			}
			return nil
		})
	}
	return first, offset, lastSeq, err
}

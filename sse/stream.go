package sse

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"mcpbridge/bridge/share"
)

// stream is one connection's buffer. Its events are numbered from 1. It is guarded by Buffer.mu.
type stream struct {
	key Key
	// epoch tells this stream from an earlier one of the same name, whose numbers mean nothing here.
	epoch  string
	events [][]byte
	// dropped is the number of the last event that has left the buffer.
	dropped uint64
	bytes   int
	// delivered is the number of the last event that any reader has had.
	delivered uint64

	// held is set from Begin to Finish, and finished after that.
	held, finished bool

	readers  map[*cursor]struct{}
	node     *share.Node[*stream]
	expiry   *time.Timer
	stopFeed func()
}

func newStream(key Key) *stream {
	return &stream{key: key, epoch: strconv.FormatUint(rand.Uint64()>>24, 36), readers: map[*cursor]struct{}{}}
}

func (s *stream) last() uint64 { return s.dropped + uint64(len(s.events)) }

func (s *stream) add(event []byte) (bytes int) {
	s.events = append(s.events, event)
	s.bytes += len(event)
	s.wakeReaders()
	return len(event)
}

func (s *stream) wakeReaders() {
	for reader := range s.readers {
		select {
		case reader.wake <- struct{}{}:
		default:
		}
	}
}

// trim drops the oldest events until the limits hold or only atLeast are left.
func (s *stream) trim(events, bytes, atLeast int) (freed int) {
	for len(s.events) > atLeast && (len(s.events) > events || s.bytes > bytes) {
		freed += len(s.events[0])
		s.bytes -= len(s.events[0])
		s.events[0], s.events = nil, s.events[1:]
		s.dropped++
	}
	return freed
}

func (s *stream) eventID(number uint64) string { return s.epoch + "-" + strconv.FormatUint(number, 10) }

// resume returns the number after which a reader goes on, and whether its id is from a stream that is gone.
func (s *stream) resume(lastEventID string) (after uint64, lost bool) {
	if lastEventID == "" {
		return s.delivered, false
	}
	epoch, digits, _ := strings.Cut(lastEventID, "-")
	number, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || epoch != s.epoch || number > s.last() {
		return s.dropped, true
	}
	return number, false
}

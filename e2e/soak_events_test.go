//go:build linux

package e2e

import (
	"bufio"
	"context"
	"strconv"
	"strings"
	"time"

	h "mcpbridge/e2e/harness"
)

// listen reads one connection's events. Now and then it drops the stream, stays away a moment, and resumes.
func (s *soak) listen(ctx context.Context, stream int) {
	var resume []string
	for dice := s.dice(-2 - stream); ctx.Err() == nil; time.Sleep(time.Duration(dice.IntN(100)) * time.Millisecond) {
		response, err := s.open(ctx, "GET", "/events/soak"+strconv.Itoa(stream), "", resume...)
		if err != nil {
			if ctx.Err() == nil {
				s.fault("opening stream %d: %v", stream, err)
			}
			return
		}
		var id, data string
		for lines, left := bufio.NewScanner(response.Body), 2+dice.IntN(300); left > 0 && lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ":"); {
			case field == "id":
				id = strings.TrimSpace(value)
			case field == "data":
				data = value
			case lines.Text() == "":
				if id != "" {
					resume = []string{"Last-Event-ID: " + id}
				}
				s.noteEvent(stream, data)
				id, data, left = "", "", left-1
			}
		}
		_ = response.Body.Close()
	}
}

func (s *soak) noteEvent(stream int, data string) {
	if strings.Contains(data, `"type":"gap"`) {
		s.fault("stream %d lost events, though its reader kept up: %s", stream, data)
	}
	for n := range soakMarksIn(data) {
		if n%soakStreams != stream {
			s.fault("stream %d got an event of call %d: %s", stream, n, data)
		}
		if strings.Contains(data, `"type":"tool_result"`) && s.calls[n].announced.Add(1) > 1 {
			s.fault("the result of call %d was announced twice", n)
		}
	}
}

// checkAnnouncements wants a result on a stream for each answered call that named one, and for no call that did not.
func (s *soak) checkAnnouncements() {
	for n := range s.calls {
		switch c := &s.calls[n]; {
		case c.way != "events" && c.announced.Load() > 0:
			s.fault("call %d (%s) named no stream, and was announced on one", n, c.way)
		case c.way == "events" && c.outcome == soakAnswered:
			h.Eventually(s.t, "the event of call "+strconv.Itoa(n), func() bool { return c.announced.Load() > 0 })
		}
	}
}

package sse

import (
	"strconv"
	"time"
)

// encode wraps data in an event's envelope, on one line. eventType must need no escapes.
func encode(eventType string, data []byte) []byte {
	if data == nil {
		data = []byte("null")
	}
	event := append(make([]byte, 0, len(data)+len(eventType)+64), `{"type":`...)
	event = append(strconv.AppendQuote(event, eventType), `,"data":`...)
	start := len(event)
	event = append(event, data...)
	for i := start; i < len(event); i++ {
		if event[i] == '\n' || event[i] == '\r' { // white space to JSON, but the end of a field to SSE
			event[i] = ' '
		}
	}
	event = time.Now().UTC().AppendFormat(append(event, `,"timestamp":"`...), "2006-01-02T15:04:05.000Z07:00")
	return append(event, `"}`...)
}

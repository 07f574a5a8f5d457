// Package httpio binds ports and writes replies, so that a client who stalls holds nothing for long.
package httpio

import (
	"net/http"
	"strconv"
	"time"
)

const (
	// A client must take each writeChunk within writeTimeout.
	writeChunk   = 256 << 10
	writeTimeout = 30 * time.Second
)

// The media types of replies.
const (
	JSON        = "application/json"
	EventStream = "text/event-stream"
)

// Reply sends a whole reply made of parts, without joining them.
func Reply(w http.ResponseWriter, status int, contentType string, parts ...[]byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(sizeOf(parts)))
	w.WriteHeader(status)
	writeLast(w, parts...)
}

func sizeOf(parts [][]byte) (size int) {
	for _, part := range parts {
		size += len(part)
	}
	return size
}

func write(w http.ResponseWriter, parts ...[]byte) error {
	control := http.NewResponseController(w)
	budget := 0
	for _, part := range parts {
		for len(part) > 0 {
			if budget == 0 {
				budget = writeChunk
				_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
			}
			n, err := w.Write(part[:min(len(part), budget)])
			if err != nil {
				return err
			}
			part = part[n:]
			budget -= n
		}
	}
	return nil
}

// Paced gives each write of a reply that a library writes its deadline.
func Paced(w http.ResponseWriter) http.ResponseWriter { return paced{w} }

type paced struct{ http.ResponseWriter }

func (p paced) Write(data []byte) (int, error) {
	if p.Header().Get("Content-Length") != "" {
		return len(data), write(p.ResponseWriter, data)
	}
	return len(data), Flush(p.ResponseWriter, data)
}

func (p paced) Unwrap() http.ResponseWriter { return p.ResponseWriter }

// A stream of MCP's that has been silent for KeepaliveAfter is sent Keepalive, which its reader ignores.
const (
	KeepaliveAfter = 14 * time.Second
	Keepalive      = ": keepalive\n\n"
)

// Event frames data that has no line break. id may be empty.
func Event(id, name string, data []byte) [][]byte {
	head := "event: " + name + "\ndata: "
	if id != "" {
		head = "id: " + id + "\n" + head
	}
	return [][]byte{[]byte(head), data, []byte("\n\n")}
}

// BeginStream sends the headers of an event stream.
func BeginStream(w http.ResponseWriter) {
	header := w.Header()
	header.Set("Content-Type", EventStream)
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no") // or nginx holds events back
	w.WriteHeader(http.StatusOK)
}

// EndStream sends the last part of a stream.
func EndStream(w http.ResponseWriter, parts ...[]byte) { writeLast(w, parts...) }

// Flush sends part of a stream at once.
func Flush(w http.ResponseWriter, parts ...[]byte) error {
	if err := write(w, parts...); err != nil {
		return err
	}
	control := http.NewResponseController(w)
	err := control.Flush()
	_ = control.SetWriteDeadline(time.Time{}) // HTTP/2 would end a quiet stream when it passed
	return err
}

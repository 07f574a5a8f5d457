package upstream

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/wire/rawjson"
)

// Transport carries messages to and from one server.
type Transport interface {
	// Send queues a frame. It never waits for the server.
	Send(*Frame)
	// Run hands the server's messages to the receiver until the link ends, and says why it did.
	Run(Receiver) error
	// Stop ends the link, and returns once nothing of it is left.
	Stop()
}

// Usage is what a server's processes take of the machine.
type Usage struct {
	// Memory is in bytes, and is 0 where it cannot be measured.
	Memory int64
	// CPUTime only shows, by changing, that they are computing.
	CPUTime time.Duration
}

// UsageOf measures a Transport or a Child, if that has a method Usage.
func UsageOf(server any) (usage Usage) {
	if meter, ok := server.(interface{ Usage() (int64, time.Duration) }); ok {
		usage.Memory, usage.CPUTime = meter.Usage()
	}
	return usage
}

// Receiver takes what a Transport brings. Its methods never wait for a caller.
type Receiver interface {
	// Receive takes ownership of one message. during is the request on whose
	// stream it came, or 0 when the transport cannot tell.
	Receive(text []byte, during uint64)
	// Fail ends one request for which no usable reply will come.
	Fail(id uint64, err error)
}

// Frame is one message on its way to a server.
type Frame struct {
	// ID is the request's id, and 0 for a notification or a response.
	ID uint64
	// Headers mirror a tool's arguments, for a transport that has headers.
	Headers map[string]string

	text atomic.Pointer[[]byte]
}

func newFrame(id uint64, text []byte) *Frame {
	line := rawjson.OneLine(text)
	frame := &Frame{ID: id}
	frame.text.Store(&line)
	return frame
}

// Claim returns the frame's text to the first who asks, and nil after that.
// The transport claims a frame to write it and its sender claims it to take it
// back, so the sender always knows whether the server can have seen it.
func (f *Frame) Claim() []byte {
	if text := f.text.Swap(nil); text != nil {
		return *text
	}
	return nil
}

// Account supplies the access tokens for a server that wants OAuth. It is safe for concurrent use.
type Account interface {
	// Token is the one to send, or "" if there is none.
	Token(ctx context.Context) (string, error)
	// Refused takes the server's refusal of a token, which may be "", and returns the one to try next.
	// It returns "" and no error if the refusal has nothing to do with OAuth. giveUp is set once a fresh token has been refused too.
	Refused(ctx context.Context, token string, refusal *http.Response, giveUp bool) (string, error)
}

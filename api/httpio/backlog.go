package httpio

import (
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// While replies of over largeReply hold more than backlogBytes together, a client has only crowdedTimeout for each writeChunk.
	largeReply     = 64 << 10
	backlogBytes   = 256 << 20
	crowdedTimeout = 2 * time.Second
)

// Backlog counts the bytes that wait for clients to read them, so that clients who do not read cannot pile up results.
type Backlog struct{ bytes atomic.Int64 }

// Watch makes what this package writes to w count.
func (b *Backlog) Watch(w http.ResponseWriter) http.ResponseWriter { return &watched{w, b} }

type watched struct {
	http.ResponseWriter
	backlog *Backlog
}

func (w *watched) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// backlogOf finds the backlog that watches w, or nil.
func backlogOf(w http.ResponseWriter) *Backlog {
	for {
		switch outer := w.(type) {
		case *watched:
			return outer.backlog
		case interface{ Unwrap() http.ResponseWriter }:
			w = outer.Unwrap()
		default:
			return nil
		}
	}
}

func (b *Backlog) timeout() time.Duration {
	if b != nil && b.bytes.Load() > backlogBytes {
		return crowdedTimeout
	}
	return writeTimeout
}

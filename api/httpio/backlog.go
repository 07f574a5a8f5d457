package httpio

import (
	"container/list"
	"net/http"
	"os"
	"sync"
	"time"
)

// largeReply is the size above which a reply counts in a Backlog.
const largeReply = 64 << 10

// Backlog bounds the bytes that wait for clients to read them, so that clients who do not read cannot pile up results.
// Beyond its limit it drops the client that has taken nothing for longest. It is safe for concurrent use.
type Backlog struct {
	limit int

	mu    sync.Mutex
	bytes int
	// waiting holds a *delivery for each large reply, the one that moved last at the back.
	waiting list.List
}

// NewBacklog makes an empty backlog. A lone reply may be over the limit.
func NewBacklog(limit int) *Backlog { return &Backlog{limit: limit} }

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

// delivery is one write to a client.
type delivery struct {
	control *http.ResponseController
	size    int
	// backlog is nil for a write that does not count. Otherwise it guards place, which is nil once the client is dropped.
	backlog *Backlog
	place   *list.Element
}

func beginDelivery(w http.ResponseWriter, size int) *delivery {
	d := &delivery{control: http.NewResponseController(w), size: size}
	if size > largeReply {
		d.backlog = backlogOf(w)
	}
	if b := d.backlog; b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		for b.bytes > 0 && b.bytes+size > b.limit {
			stalled, _ := b.waiting.Front().Value.(*delivery)
			_ = stalled.control.SetWriteDeadline(time.Unix(1, 0))
			b.remove(stalled)
		}
		d.place, b.bytes = b.waiting.PushBack(d), b.bytes+size
	}
	return d
}

// advance gives the client its time for the next writeChunk.
func (d *delivery) advance() error {
	if b := d.backlog; b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if d.place == nil {
			return os.ErrDeadlineExceeded
		}
		b.waiting.MoveToBack(d.place)
	}
	_ = d.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	return nil
}

func (d *delivery) end() {
	if b := d.backlog; b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.remove(d)
	}
}

func (b *Backlog) remove(d *delivery) {
	if d.place != nil {
		b.waiting.Remove(d.place)
		d.place, b.bytes = nil, b.bytes-d.size
	}
}

package httpio

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// conn spares net/http the costs that a short request never needs. One is the watch for a client's leaving: see leaving.go.
// The other is the read deadline, which net/http moves six times in each request: the socket's own is moved only to make it
// sooner, or when it passes too soon.
type conn struct {
	*net.TCPConn
	direct io.ReadWriter
	// vacate gives the connection's place back to the listener.
	vacate  func()
	leaving leaving

	mu sync.Mutex
	// wanted is the deadline that was asked for, and armed the socket's. Zero is none.
	wanted, armed time.Time
	onSocket      bool
	// lifted is set from the lifting of the deadline to the next read.
	lifted bool
}

func (c *conn) Close() error {
	defer c.vacate()
	return c.TCPConn.Close()
}

func (c *conn) Write(p []byte) (int, error) { return c.direct.Write(p) }

func (c *conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	watches := c.lifted && len(p) == 1
	c.lifted = false
	c.mu.Unlock()
	if watches { // net/http takes an empty read as no news
		c.leaving.watchSoon()
		return 0, nil
	}
	return c.leaving.read(p)
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wanted, c.lifted = t, t.IsZero(); c.onSocket {
		return c.tighten()
	}
	return nil
}

func (c *conn) tighten() error {
	if c.wanted.IsZero() || !c.armed.IsZero() && !c.wanted.Before(c.armed) {
		return nil
	}
	c.armed = c.wanted
	return c.TCPConn.SetReadDeadline(c.armed)
}

// readSocket reads until the wanted deadline. It takes one caller at a time.
func (c *conn) readSocket(p []byte) (n int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if err := c.tighten(); err != nil {
			return 0, err
		}
		c.onSocket = true
		c.mu.Unlock()
		n, err = c.direct.Read(p)
		c.mu.Lock()
		c.onSocket = false
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) || !c.wanted.IsZero() && !c.wanted.After(time.Now()) {
			return n, err
		}
		c.armed = c.wanted
		if err := c.TCPConn.SetReadDeadline(c.armed); err != nil {
			return 0, err
		}
	}
}

package httpio

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"mcpbridge/bridge/alarm"
)

// watchAfter is how long a request runs before its connection is watched for the client's leaving.
const watchAfter = 20 * time.Millisecond

// conn spares net/http two costs that a short request never needs. net/http moves the read deadline six times in each
// request: the socket's own is moved only to make it sooner, or when it passes too soon. And it
// watches for a disconnect with a read of one byte: that read first waits for watchAfter.
type conn struct {
	*net.TCPConn
	clock *alarm.Clock
	alarm alarm.Alarm
	wake  chan struct{}
	// leave gives the connection's place back to the listener.
	leave func()

	mu sync.Mutex
	// wanted is the deadline that was asked for, and armed the socket's. Zero is none.
	wanted, armed time.Time
	onSocket      bool
}

func (c *conn) Close() error {
	defer c.leave()
	return c.TCPConn.Close()
}

// Wake implements alarm.Sleeper.
func (c *conn) Wake() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wanted = t; c.onSocket {
		return c.tighten()
	}
	if isLongPast(t) {
		c.Wake()
	}
	return nil
}

// isLongPast recognises the deadline by which net/http aborts a read.
func isLongPast(t time.Time) bool { return !t.IsZero() && t.Unix() <= 1 }

func (c *conn) tighten() error {
	if c.wanted.IsZero() || !c.armed.IsZero() && !c.wanted.Before(c.armed) {
		return nil
	}
	c.armed = c.wanted
	return c.TCPConn.SetReadDeadline(c.armed)
}

func (c *conn) Read(p []byte) (n int, err error) {
	if len(p) == 1 {
		c.holdBack()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for !isLongPast(c.wanted) {
		if err := c.tighten(); err != nil {
			return 0, err
		}
		c.onSocket = true
		c.mu.Unlock()
		n, err = c.TCPConn.Read(p)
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
	return 0, os.ErrDeadlineExceeded
}

func (c *conn) holdBack() {
	c.mu.Lock()
	select {
	case <-c.wake: // left by an earlier request
	default:
	}
	aborted := isLongPast(c.wanted)
	c.mu.Unlock()
	if !aborted {
		c.clock.Set(&c.alarm, time.Now().Add(watchAfter), c)
		<-c.wake
		c.clock.Stop(&c.alarm)
	}
}

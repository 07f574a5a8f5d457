package httpio

import (
	"net"
	"sync"
	"time"
)

const makeRoomEvery = 500 * time.Millisecond

// acceptor holds a bounded number of connections. Further ones wait in the kernel's backlog.
type acceptor struct {
	net.Listener
	slots  chan struct{}
	closed chan struct{}
	close  sync.Once
	// makeRoom closes the connections that can be spared.
	makeRoom func()
}

func newAcceptor(socket net.Listener, limit int, makeRoom func()) *acceptor {
	return &acceptor{Listener: socket, slots: make(chan struct{}, limit), closed: make(chan struct{}), makeRoom: makeRoom}
}

func (a *acceptor) Accept() (net.Conn, error) {
	if !a.takeSlot() {
		return nil, net.ErrClosed
	}
	release := sync.OnceFunc(func() { <-a.slots })
	accepted, err := a.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return &conn{TCPConn: accepted.(*net.TCPConn), release: release}, nil
}

func (a *acceptor) takeSlot() bool {
	for {
		select {
		case a.slots <- struct{}{}:
			return true
		case <-a.closed:
			return false
		case <-time.After(makeRoomEvery):
			a.makeRoom()
		}
	}
}

func (a *acceptor) Close() error {
	a.close.Do(func() { close(a.closed) })
	return a.Listener.Close()
}

// conn releases its slot when it is closed. It keeps CloseWrite, with which net/http gets a refusal to a client that is still sending.
type conn struct {
	*net.TCPConn
	release func()
}

func (c *conn) Close() error {
	defer c.release()
	return c.TCPConn.Close()
}

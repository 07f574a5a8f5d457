package httpio

import (
	"net"
	"sync"
	"time"

	"mcpbridge/bridge/alarm"
	"mcpbridge/bridge/nonblock"
)

const makeRoomEvery = 500 * time.Millisecond

// acceptor holds a bounded number of connections. Further ones wait in the kernel's backlog.
type acceptor struct {
	net.Listener
	clock  alarm.Clock
	places chan struct{}
	closed chan struct{}
	close  sync.Once
	// makeRoom closes the connections that can be spared.
	makeRoom func()
}

func newAcceptor(socket net.Listener, limit int, makeRoom func()) *acceptor {
	return &acceptor{Listener: socket, places: make(chan struct{}, limit), closed: make(chan struct{}), makeRoom: makeRoom}
}

func (a *acceptor) Accept() (net.Conn, error) {
	if !a.takePlace() {
		return nil, net.ErrClosed
	}
	vacate := sync.OnceFunc(func() { <-a.places })
	accepted, err := a.Listener.Accept()
	if err != nil {
		vacate()
		return nil, err
	}
	socket := accepted.(*net.TCPConn)
	c := &conn{TCPConn: socket, direct: nonblock.Direct(socket), vacate: vacate}
	c.leaving.source, c.leaving.clock = c.readSocket, &a.clock
	return c, nil
}

func (a *acceptor) takePlace() bool {
	for {
		select {
		case a.places <- struct{}{}:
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

package httpio

import (
	"net"
	"sync"

	"mcpbridge/bridge/alarm"
)

// acceptor holds a bounded number of connections. Further ones wait in the kernel's backlog.
type acceptor struct {
	net.Listener
	clock  alarm.Clock
	places chan struct{}
	closed chan struct{}
	close  sync.Once
}

func newAcceptor(socket net.Listener, limit int) *acceptor {
	return &acceptor{Listener: socket, places: make(chan struct{}, limit), closed: make(chan struct{})}
}

func (a *acceptor) Accept() (net.Conn, error) {
	select {
	case a.places <- struct{}{}:
	case <-a.closed:
		return nil, net.ErrClosed
	}
	leave := sync.OnceFunc(func() { <-a.places })
	accepted, err := a.Listener.Accept()
	if err != nil {
		leave()
		return nil, err
	}
	return &conn{TCPConn: accepted.(*net.TCPConn), clock: &a.clock, wake: make(chan struct{}, 1), leave: leave}, nil
}

func (a *acceptor) Close() error {
	a.close.Do(func() { close(a.closed) })
	return a.Listener.Close()
}

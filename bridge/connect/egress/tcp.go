package egress

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
)

// maxConnections bounds what one process tree holds open through each port. Further ones wait.
const maxConnections = 256

// ServeTCP carries each connection to the address that it was made to, until the listener is closed. They end with ctx.
func (p *Proxy) ServeTCP(ctx context.Context, listener net.Listener) {
	open := make(chan struct{}, maxConnections)
	for {
		open <- struct{}{}
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { <-open }()
			p.carry(ctx, inside.(*net.TCPConn))
		}()
	}
}

func (p *Proxy) carry(ctx context.Context, inside *net.TCPConn) {
	defer func() { _ = inside.Close() }()
	outside := p.dial(ctx, inside.LocalAddr().(*net.TCPAddr).AddrPort())
	if outside == nil {
		_ = inside.SetLinger(0) // a reset, and not an empty reply
		return
	}
	defer func() { _ = outside.Close() }()
	abort := func() { _, _ = inside.Close(), outside.Close() }
	defer context.AfterFunc(ctx, abort)()
	pour := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil {
			_ = to.SetLinger(0) // so that half a reply is not taken for a whole one
			abort()
		}
		_ = to.CloseWrite()
	}
	var sending sync.WaitGroup
	sending.Go(func() { pour(outside, inside) })
	pour(inside, outside)
	sending.Wait()
}

func (p *Proxy) dial(ctx context.Context, to netip.AddrPort) *net.TCPConn {
	ctx, cancel := context.WithTimeout(ctx, reachWithin)
	defer cancel()
	to = netip.AddrPortFrom(to.Addr().Unmap(), to.Port())
	if !p.admits(ctx, to) {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", to.String())
	if err != nil {
		p.refusals.tell("a granted host cannot be reached: " + err.Error())
		return nil
	}
	return conn.(*net.TCPConn)
}

// WatchAttempts reads the IPv4 packets that open connections, and tells of those that nothing listens for.
func (p *Proxy) WatchAttempts(ctx context.Context, packets io.Reader) {
	for packet := make([]byte, 128); ; {
		n, err := packets.Read(packet)
		if err != nil {
			return
		}
		if tcp := int(packet[0]&0xf) * 4; n >= max(20, tcp+4) {
			p.admits(ctx, netip.AddrPortFrom(netip.AddrFrom4([4]byte(packet[16:20])), binary.BigEndian.Uint16(packet[tcp+2:])))
		}
	}
}

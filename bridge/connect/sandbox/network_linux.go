package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/egress"
)

// A server with grants by host runs in a network namespace that has no way out. Its shim makes the sockets that stand for the
// world in there, and hands them to the bridge, which serves them with an egress.Proxy.

// network is the plan of those sockets.
type network struct {
	// Listen has an unspecified address where any may turn out to be granted.
	Listen      []netip.AddrPort
	Nameservers []netip.Addr
}

// The kinds of socket, as the shim names them.
const (
	tcpSocket     = 't'
	dnsSocket     = 'd'
	attemptSocket = 'a'
)

var (
	nameserverLine = regexp.MustCompile(`(?m)^nameserver\s+(\S+)`)
	proxyVariable  = regexp.MustCompile(`(?i)^(HTTPS?|ALL)_PROXY$`)
)

func planNetwork(grants []config.Destination) *network {
	plan := &network{Nameservers: []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}}
	for _, grant := range grants {
		address := grant.Address
		if slices.ContainsFunc(grants, func(d config.Destination) bool { return d.Port == grant.Port && !d.Address.IsValid() }) {
			address = netip.IPv6Unspecified()
		}
		if listen := netip.AddrPortFrom(address, grant.Port); !slices.Contains(plan.Listen, listen) {
			plan.Listen = append(plan.Listen, listen)
		}
	}
	resolvConf, _ := os.ReadFile("/etc/resolv.conf") // without one, resolvers ask loopback
	for _, line := range nameserverLine.FindAllSubmatch(resolvConf, -1) {
		address, err := netip.ParseAddr(string(line[1]))
		if err == nil && address.Zone() == "" && !slices.Contains(plan.Nameservers, address) {
			plan.Nameservers = append(plan.Nameservers, address)
		}
	}
	return plan
}

func ownNamespaces() *syscall.SysProcAttr {
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	return &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNET, UidMappings: same(os.Geteuid()), GidMappings: same(os.Getegid()),
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_NET_RAW}, // for the shim, which then drops them
	}
}

// checkNamespaces has a shim set up a network and leave.
var checkNamespaces = sync.OnceValue(func() error {
	probe := &exec.Cmd{Path: selfPath, Args: []string{"bridge", ShimArgument, probeArgument}, SysProcAttr: ownNamespaces()}
	if said, err := probe.CombinedOutput(); err != nil {
		return fmt.Errorf("sandbox.connect names a host, which needs user namespaces, and this system refuses them (%s): "+
			"allow them in its sysctl, AppArmor or container settings, or grant a bare port",
			cmp.Or(strings.TrimSpace(string(said)), err.Error()))
	}
	return nil
})

// isolate puts cmd in a network of its own, and serves that until end is called.
func (c Confinement) isolate(cmd *exec.Cmd) (end func(), err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "sockets"), os.NewFile(uintptr(pair[1]), "sockets")
	conn, err := net.FileConn(ours)
	if err := errors.Join(err, ours.Close()); err != nil {
		return nil, errors.Join(err, theirs.Close())
	}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirs}, ownNamespaces()
	// A proxy that the server only inherits is not granted, so it would reach nothing through it.
	cmd.Env = slices.DeleteFunc(cmd.Env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return proxyVariable.MatchString(name) && c.Server.Env[name] == ""
	})
	ctx, cancel := context.WithCancel(context.Background())
	go receiveSockets(ctx, conn.(*net.UnixConn), egress.NewProxy(c.Server.Sandbox, c.Resolver, c.Refusals))
	return func() {
		cancel()
		_, _ = conn.Close(), theirs.Close()
	}, nil
}

func receiveSockets(ctx context.Context, from *net.UnixConn, proxy *egress.Proxy) {
	for kind, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4)); ; {
		_, size, _, _, err := from.ReadMsgUnix(kind, rights)
		messages, _ := unix.ParseSocketControlMessage(rights[:max(size, 0)])
		if err != nil || len(messages) == 0 {
			return
		}
		descriptors, _ := unix.ParseUnixRights(&messages[0]) // the shim sends nothing else, and the server never has this socket
		for _, descriptor := range descriptors {
			go serveSocket(ctx, kind[0], os.NewFile(uintptr(descriptor), "socket"), proxy)
		}
	}
}

// serveSocket gives up on a socket that it cannot use, which leaves the server with less.
func serveSocket(ctx context.Context, kind byte, socket *os.File, proxy *egress.Proxy) {
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	switch kind {
	case attemptSocket:
		proxy.WatchAttempts(ctx, socket)
	case dnsSocket:
		if conn, err := net.FilePacketConn(socket); err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			proxy.ServeDNS(ctx, conn)
		}
	case tcpSocket:
		if listener, err := net.FileListener(socket); err == nil {
			context.AfterFunc(ctx, func() { _ = listener.Close() })
			proxy.ServeTCP(ctx, listener)
		}
	}
}

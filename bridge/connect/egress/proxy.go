// Package egress is the way out of a network that has no other. It answers the names and carries the connections that are granted.
//
// A server inside needs no proxy settings. It gets a granted name's real addresses, and its connection to one of them arrives here.
package egress

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpbridge/bridge/access/netaddr"
	"mcpbridge/bridge/config"
)

const (
	reachWithin = 10 * time.Second
	// maxLearnt bounds the addresses that are remembered for granted names.
	maxLearnt = 4096
)

// Resolver is the part of a net.Resolver that looks names up.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Proxy judges for one process tree. It is safe for concurrent use.
type Proxy struct {
	grants   *config.Sandbox
	resolver Resolver
	refusals *Refusals
	isPublic func(netip.Addr) bool

	mu sync.Mutex
	// learnt has what the granted names have resolved to, with their ports.
	learnt map[netip.AddrPort]bool
	// names has the name that each address was given for.
	names map[netip.Addr]string
}

// NewProxy makes the proxy for some grants.
func NewProxy(grants *config.Sandbox, resolver Resolver, refusals *Refusals) *Proxy {
	return &Proxy{
		grants: grants, resolver: resolver, refusals: refusals, isPublic: netaddr.IsPublic,
		learnt: map[netip.AddrPort]bool{}, names: map[netip.Addr]string{},
	}
}

// resolve returns the addresses of a name that the server may use. No question about a name that is not granted leaves the machine.
func (p *Proxy) resolve(ctx context.Context, name string) (usable []netip.Addr, err error) {
	if p.denies(name) {
		return nil, nil
	}
	grants := slices.DeleteFunc(slices.Clone(p.grants.Connect), func(d config.Destination) bool { return d.NamesHost() && !d.Covers(name) })
	if len(grants) == 0 {
		p.refusals.tell(fmt.Sprintf("the sandbox refused to look up %.100q: to allow it, add it with its port to sandbox.connect", name))
		return nil, nil
	}
	addresses, err := p.resolver.LookupNetIP(ctx, "ip", name+".")
	for _, address := range addresses {
		if address := address.Unmap(); p.learn(name, address, grants) {
			usable = append(usable, address)
		}
	}
	if len(usable) == 0 && len(addresses) > 0 {
		private := netip.AddrPortFrom(addresses[0].Unmap(), grants[0].Port)
		p.refusals.tell(fmt.Sprintf("the sandbox refused %.100q, whose address is private: to allow it, add %s to sandbox.connect",
			name, private))
	}
	return usable, err
}

// denies reports whether denyHosts has a name or an address, and tells of it if so.
func (p *Proxy) denies(host string) bool {
	isDenied := slices.ContainsFunc(p.grants.DenyHosts, func(pattern string) bool {
		return config.Match(config.LowerHost(strings.Trim(pattern, "[]")), host)
	})
	if isDenied {
		p.refusals.tell(fmt.Sprintf("the sandbox refused %.100q, which is in sandbox.denyHosts", host))
	}
	return isDenied
}

// learn notes an address of a granted name, and reports whether any port of it may be reached.
func (p *Proxy) learn(name string, address netip.Addr, grants []config.Destination) (usable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.names) >= maxLearnt {
		clear(p.learnt)
		clear(p.names)
	}
	p.names[address] = name
	for _, grant := range grants {
		to := netip.AddrPortFrom(address, grant.Port)
		if grant.NamesHost() && p.isPublic(address) {
			p.learnt[to] = true
		}
		usable = usable || p.learnt[to] || p.grantsAddress(to)
	}
	return usable
}

func (p *Proxy) grantsAddress(to netip.AddrPort) bool {
	return slices.ContainsFunc(p.grants.Connect, func(d config.Destination) bool {
		return d.Port == to.Port() && (!d.NamesHost() || d.Address == to.Addr())
	})
}

func (p *Proxy) knows(to netip.AddrPort) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.learnt[to] || p.grantsAddress(to)
}

// admits reports whether a connection may go on, and tells of one that may not.
func (p *Proxy) admits(ctx context.Context, to netip.AddrPort) bool {
	if p.denies(to.Addr().String()) {
		return false
	}
	for _, grant := range p.grants.Connect { // the server may have had the address from /etc/hosts
		if !p.knows(to) && p.isPublic(to.Addr()) && grant.Port == to.Port() && grant.Name != "" && !strings.HasPrefix(grant.Name, "*") {
			_, _ = p.resolve(ctx, grant.Name)
		}
	}
	if p.knows(to) {
		return true
	}
	p.refuse(to)
	return false
}

func (p *Proxy) refuse(to netip.AddrPort) {
	p.mu.Lock()
	name := p.names[to.Addr()]
	p.mu.Unlock()
	target := to.String()
	if name != "" && p.isPublic(to.Addr()) {
		target = fmt.Sprintf("%s:%d", name, to.Port())
	}
	p.refusals.tell(fmt.Sprintf("the sandbox refused a connection to %.300q: to allow it, add that to sandbox.connect", target))
}

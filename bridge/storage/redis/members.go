package redis

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/wire/rawjson"
)

const (
	beatEvery = 500 * time.Millisecond
	// deadAfter is how long a node may miss its heartbeats while Redis is up.
	deadAfter = 5 * time.Second
)

// Address is how other nodes reach one.
type Address struct {
	URL string `json:"url"`
	// Certificate is the SHA-256 of its TLS certificate, which need not name its address.
	Certificate []byte `json:"certificate,omitzero"`
}

// Peer is another node.
type Peer struct {
	Address
	// Alive ends when the node is given up for dead.
	Alive context.Context

	giveUp   context.CancelFunc
	beat     string
	draining bool
	// heard is when its heartbeat last changed, by this node's clock, so clocks need not agree.
	heard time.Time
}

type heartbeat struct {
	Address
	Beat     int64 `json:"beat"`
	Draining bool  `json:"draining,omitzero"`
}

// Keeper looks after the calls that outlive a node or an outage.
type Keeper interface {
	// FailOrphans may be called on several nodes for one that is gone.
	FailOrphans(ctx context.Context, node string) error
	// RetryUnsaved follows each heartbeat. wasMissed says that this node had dropped out of the table.
	RetryUnsaved(ctx context.Context, wasMissed bool)
}

type members struct {
	self      heartbeat
	keeper    Keeper
	wasMissed atomic.Bool
	draining  atomic.Bool

	mu    sync.Mutex
	peers map[string]*Peer
	// givenUp has the dead of the last review. They stay in the table while their calls are failed, and must not pass for new nodes.
	givenUp []string
	// upSince is when Redis last came back. Until deadAfter has passed, a missing node may only be slow to return.
	upSince time.Time
}

// review takes in the table of nodes, and returns those that have been silent too long.
func (m *members) review(self string, nodes map[string]string, restarted bool) (dead []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if restarted {
		m.upSince = time.Now()
	}
	for node, beat := range nodes {
		if node != self {
			m.note(node, beat)
		}
	}
	for node, peer := range m.peers {
		if time.Since(peer.heard) > deadAfter && time.Since(m.upSince) > deadAfter {
			peer.giveUp()
			delete(m.peers, node)
			dead = append(dead, node)
		}
	}
	m.givenUp = dead
	return dead
}

func (m *members) note(node, beat string) *Peer {
	peer := m.peers[node]
	var announced heartbeat
	if peer != nil && peer.beat == beat || rawjson.Unmarshal([]byte(beat), &announced) != nil {
		return peer
	}
	if peer == nil {
		peer = &Peer{Address: announced.Address}
		peer.Alive, peer.giveUp = context.WithCancel(context.Background())
		m.peers[node] = peer
	}
	peer.beat, peer.heard = beat, time.Now()
	peer.draining = announced.Draining
	return peer
}

// Drain tells the other nodes to send this one no new work.
func (c *Cluster) Drain(ctx context.Context) {
	c.Peers(ctx) // in a rolling update, the only deputy may have joined a moment ago
	c.members.draining.Store(true)
}

// Draining reports whether Drain has been called.
func (c *Cluster) Draining() bool { return c.members.draining.Load() }

// Peers returns the other nodes that have not been given up, in order.
func (c *Cluster) Peers(ctx context.Context) []string {
	var nodes map[string]string
	if c.Up() {
		nodes = c.redis.HGetAll(ctx, c.key("nodes")).Val() // one may have joined since the last heartbeat
	}
	m := &c.members
	m.mu.Lock()
	defer m.mu.Unlock()
	for node, beat := range nodes {
		if node != c.Node && m.peers[node] == nil && !slices.Contains(m.givenUp, node) {
			m.note(node, beat)
		}
	}
	return slices.Sorted(maps.Keys(m.peers))
}

// Deputy returns a node that can take new work while this one drains, or "". It is never the one named as gone.
func (c *Cluster) Deputy(gone string) string {
	m := &c.members
	if !m.draining.Load() {
		return ""
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for node, peer := range m.peers { // in random order
		if node != gone && !peer.draining && time.Since(peer.heard) < 3*beatEvery {
			return node
		}
	}
	return ""
}

// Peer returns a node, or nil if it is dead or never was.
func (c *Cluster) Peer(ctx context.Context, node string) (*Peer, error) {
	m := &c.members
	m.mu.Lock()
	peer := m.peers[node]
	m.mu.Unlock()
	if peer != nil || len(node) != nodeIDLength {
		return peer, nil
	}
	beat, err := c.redis.HGet(ctx, c.key("nodes"), node).Result() // it may have joined since the last heartbeat
	if err != nil {
		return nil, unavailable(err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.Contains(m.givenUp, node) {
		return nil, nil
	}
	return m.note(node, beat), nil
}

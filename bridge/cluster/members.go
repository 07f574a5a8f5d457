package cluster

import (
	"context"
	"net"
	"net/url"
	"sync"
	"time"

	"mcpbridge/bridge/rawjson"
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

	giveUp context.CancelFunc
	beat   string
	// heard is when its heartbeat last changed, by this node's clock, so clocks need not agree.
	heard time.Time
}

type heartbeat struct {
	Address
	Beat int64 `json:"beat"`
}

type members struct {
	self heartbeat
	// died is called on one of the living nodes for each node that is gone.
	died func(ctx context.Context, node string)

	mu    sync.Mutex
	peers map[string]*Peer
	// upSince is when Redis last came back. Until deadAfter has passed, a missing node may only be slow to return.
	upSince time.Time
}

// Join announces this node. If the address's host is unspecified, the one that reaches Redis is used.
func (c *Cluster) Join(ctx context.Context, address Address, died func(ctx context.Context, node string)) error {
	if parsed, err := url.Parse(address.URL); err == nil && net.ParseIP(parsed.Hostname()).IsUnspecified() {
		host := "127.0.0.1"
		if local := c.localIP.Load(); local != nil {
			host = local.String()
		}
		parsed.Host = net.JoinHostPort(host, parsed.Port())
		address.URL = parsed.String()
	}
	c.members.self.Address, c.members.died, c.members.peers = address, died, map[string]*Peer{}
	if err := c.beat(ctx); err != nil {
		return unavailable(err)
	}
	c.log.Info("joined the cluster", "node", c.Node, "address", address.URL)
	c.running.Go(c.keepBeating)
	return nil
}

func (c *Cluster) keepBeating() {
	for tick := time.Tick(beatEvery); ; {
		select {
		case <-tick:
		case <-c.life.Done():
			return
		}
		err := c.beat(c.life)
		switch wasDown := c.down.Swap(err != nil); {
		case c.life.Err() != nil:
		case err != nil && !wasDown:
			c.log.Error("Redis is not answering: what depends on it is refused until it is back", "error", err)
		case err == nil && wasDown:
			c.log.Info("Redis is back")
		}
	}
}

func (c *Cluster) beat(ctx context.Context) error {
	m := &c.members
	m.self.Beat++
	batch := c.redis.Pipeline()
	added := batch.HSet(ctx, c.key("nodes"), c.Node, rawjson.Marshal(m.self))
	nodes := batch.HGetAll(ctx, c.key("nodes"))
	c.secrets.Range(func(key, secret any) bool {
		batch.SetNX(ctx, key.(string), secret, 0)
		return true
	})
	if _, err := batch.Exec(ctx); err != nil {
		return err
	}
	// Redis has been away, or has lost its data, so the others' silence means nothing yet.
	for _, node := range m.review(c.Node, nodes.Val(), c.down.Load() || added.Val() == 1 && m.self.Beat > 1) {
		c.log.Warn("a node is gone", "node", node)
		if removed, _ := c.redis.HDel(ctx, c.key("nodes"), node).Result(); removed == 1 {
			m.died(ctx, node)
		}
	}
	return nil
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
	return dead
}

func (m *members) note(node, beat string) *Peer {
	peer := m.peers[node]
	if peer == nil {
		var announced heartbeat
		if rawjson.Unmarshal([]byte(beat), &announced) != nil {
			return nil
		}
		peer = &Peer{Address: announced.Address}
		peer.Alive, peer.giveUp = context.WithCancel(context.Background())
		m.peers[node] = peer
	}
	if peer.beat != beat {
		peer.beat, peer.heard = beat, time.Now()
	}
	return peer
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
	return m.note(node, beat), nil
}

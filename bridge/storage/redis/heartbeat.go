package redis

import (
	"context"
	"net"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/rawjson"
)

// Join announces this node. If the address's host is unspecified, the one that reaches Redis is used.
func (c *Cluster) Join(ctx context.Context, address Address, keeper Keeper) error {
	if parsed, err := url.Parse(address.URL); err == nil && net.ParseIP(parsed.Hostname()).IsUnspecified() {
		host := "127.0.0.1"
		if local := c.localIP.Load(); local != nil {
			host = local.String()
		}
		parsed.Host = net.JoinHostPort(host, parsed.Port())
		address.URL = parsed.String()
	}
	c.members.self.Address = address
	c.members.keeper = keeper
	c.members.peers = map[string]*Peer{}
	if err := c.beat(ctx); err != nil {
		return unavailable(err)
	}
	c.log.Info("joined the cluster", "node", c.Node, "address", address.URL)
	c.running.Go(c.keepBeating)
	c.running.Go(c.keepRetryingUnsaved)
	return nil
}

func (c *Cluster) keepBeating() {
	for tick := time.Tick(beatEvery); wait.For(c.ctx, tick) == nil; {
		err := c.beat(c.ctx)
		wasDown := c.down.Swap(err != nil)
		switch {
		case c.ctx.Err() != nil:
		case redis.IsOOMError(err) && !wasDown:
			c.log.Error("Redis is full: what must be stored is refused until it has room, so raise its maxmemory", "error", err)
		case err != nil && !wasDown:
			c.log.Error("Redis is not answering: what depends on it is refused until it is back", "error", err)
		case err == nil && wasDown:
			c.log.Info("Redis is back")
		}
	}
}

// keepRetryingUnsaved has a goroutine of its own, since saving large results must not delay a heartbeat.
func (c *Cluster) keepRetryingUnsaved() {
	for tick := time.Tick(beatEvery); c.ctx.Err() == nil; {
		_ = wait.For(c.ctx, tick) // at the end it runs once more, for what ended in the last moment
		if c.Up() {
			c.members.keeper.RetryUnsaved(context.Background(), c.members.wasMissed.Swap(false))
		}
	}
}

func (c *Cluster) beat(ctx context.Context) error {
	m := &c.members
	m.self.Beat++
	m.self.Draining = m.draining.Load()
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
	missed := added.Val() == 1 && m.self.Beat > 1
	if missed {
		m.wasMissed.Store(true)
	}
	// After Redis has been away, or has lost its data, the others' silence means nothing yet.
	for _, node := range m.review(c.Node, nodes.Val(), c.down.Load() || missed) {
		c.log.Warn("a node is gone", "node", node)
		c.mustAdopt.Store(true)
		if m.keeper.FailOrphans(ctx, node) == nil { // otherwise it stays in the table, and is found dead again
			c.redis.HDel(ctx, c.key("nodes"), node)
		}
	}
	return nil
}

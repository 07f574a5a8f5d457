// Package redis lets any number of bridges act as one, through Redis or Valkey.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

const (
	// commandTimeout is how long a request waits for a Redis that does not answer.
	commandTimeout = 2 * time.Second
	connectWithin  = 10 * time.Second
	nodeIDLength   = 10
)

// Cluster is this bridge's connection to the others. It is safe for concurrent use.
type Cluster struct {
	// Node is this bridge's id. It is new at each start.
	Node string

	redis  *redis.Client
	prefix string
	log    *slog.Logger
	// localIP is this machine's address as Redis sees it, which other nodes can most likely reach too.
	localIP atomic.Pointer[net.IP]
	down    atomic.Bool
	members members
	secrets sync.Map
	// mustAdopt is set at the start, and when a node has gone, which may have been the last of an earlier release.
	mustAdopt atomic.Bool

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

type silentLogger struct{}

func (silentLogger) Printf(context.Context, string, ...any) {}

// Connect reaches Redis, and waits a little for one that is still starting.
func Connect(ctx context.Context, settings config.Redis, log *slog.Logger) (*Cluster, error) {
	redis.SetLogger(silentLogger{}) // an outage is logged once, by the heartbeat
	c := &Cluster{Node: rand.Text()[:nodeIDLength], prefix: settings.Prefix, log: log}
	var address string
	var err error
	c.redis, address, err = newClient(settings.URL, func(local net.IP) { c.localIP.Store(&local) })
	if err != nil {
		return nil, err
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	deadline := time.Now().Add(connectWithin)
	for {
		err := c.redis.Ping(ctx).Err()
		if err == nil {
			break
		}
		if redis.IsAuthError(err) || strings.Contains(err.Error(), "cluster mode") || time.Now().After(deadline) || ctx.Err() != nil {
			c.Close()
			return nil, fmt.Errorf("cannot use Redis at %s: %w", address, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
	if err := c.inspect(ctx); err != nil {
		c.Close()
		return nil, err
	}
	c.mustAdopt.Store(true)
	c.running.Go(func() { c.keepSweeping(c.ctx) })
	return c, nil
}

// inspect refuses a Redis that lacks commands we use, and warns of one that may lose keys. A managed one may tell nothing.
func (c *Cluster) inspect(ctx context.Context) error {
	info := c.redis.InfoMap(ctx, "default")
	switch cmp.Or(info.Item("Server", "redis_mode"), info.Item("Server", "server_mode")) {
	case "cluster":
		return errors.New("this is a Redis Cluster, which spreads keys that the bridge changes together: " +
			"use one primary, with Sentinel for failover")
	case "sentinel":
		return errors.New("this is a Sentinel: add ?master_name=NAME to its URL")
	}
	major, _, _ := strings.Cut(info.Item("Server", "redis_version"), ".")
	if number, err := strconv.Atoi(major); err == nil && number < 7 {
		return fmt.Errorf("this Redis is version %s: a cluster needs Redis 7 or later, or Valkey", info.Item("Server", "redis_version"))
	}
	policy := info.Item("Memory", "maxmemory_policy")
	if info.Item("Persistence", "aof_enabled") == "0" || strings.HasPrefix(policy, "allkeys") {
		c.log.Warn("this Redis may lose API keys, or the fact that one was disabled: " +
			"set appendonly yes and maxmemory-policy noeviction or volatile-lru")
	}
	return nil
}

// Close stops the heartbeat, by which the other nodes learn that this one is gone.
func (c *Cluster) Close() {
	c.stop()
	c.running.Wait()
	_ = c.redis.Close()
}

// Up reports whether Redis answered the last heartbeat.
func (c *Cluster) Up() bool { return !c.down.Load() }

func (c *Cluster) key(name string) string { return c.prefix + name }

// unavailable is how a Redis error reaches a caller: what depends on Redis fails closed.
func unavailable(err error) error {
	if err == nil || errors.Is(err, redis.Nil) {
		return nil
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	if refusal, refused := errors.AsType[redis.Error](err); refused {
		return fault.New(fault.ServerUnavailable, "this request needs Redis, which refused it: %.60s", refusal.Error())
	}
	return fault.New(fault.ServerUnavailable, "this request needs Redis, which is not answering: try again")
}

// Secret returns a random secret that all nodes share. The heartbeat puts it back if Redis loses it.
func (c *Cluster) Secret(ctx context.Context, name string) ([]byte, error) {
	key := c.key("secret:" + name)
	const keepFirst = evenWhenFull + `return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET') or ARGV[1]`
	text, err := c.redis.Eval(ctx, keepFirst, []string{key}, rand.Text()+rand.Text()).Text()
	if err != nil {
		return nil, unavailable(err)
	}
	secret := []byte(text)
	c.secrets.Store(key, secret)
	return secret, nil
}

// Scrub has nothing to do: Redis keeps no removed value, and its own files are beyond a client's reach.
func (c *Cluster) Scrub(context.Context) error { return nil }

package app_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/app/apptest"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/mcp"
)

// nodes is a cluster in memory. Its tables stand for Redis, and do stands for the balancer and for api/forward.
type nodes struct {
	tables sync.Map

	mu      sync.Mutex
	started int
	alive   []*node
}

type node struct {
	*app.App
	cluster  *nodes
	name     string
	servers  apptest.Servers
	draining atomic.Bool
}

func (c *nodes) table(name string, limit int) storage.Table {
	table, _ := c.tables.LoadOrStore(name, storage.InMemory(name, limit))
	return table.(storage.Table)
}

func (c *nodes) start(t *testing.T, settings string, servers apptest.Servers) {
	c.started++
	n := &node{cluster: c, name: "node" + strconv.Itoa(c.started), servers: servers}
	n.App = apptest.Start(t, settings, servers, func(parts *app.Parts) {
		parts.Storage.Node, parts.Storage.Members = cluster.Node(n.name), n
		parts.Storage.Tables, parts.Storage.Jobs.Tables = c.table, c.table
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alive = append(c.alive, n)
}

func (c *nodes) all() []*node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.alive)
}

func (c *nodes) named(name string) *node {
	for _, n := range c.all() {
		if n.name == name {
			return n
		}
	}
	return nil
}

// drain stops a node as SIGTERM does.
func (n *node) drain(ctx context.Context) {
	n.draining.Store(true)
	n.Drain(ctx)
	n.Close()
	n.Affinity.Leave(context.WithoutCancel(ctx))
	n.kill()
}

func (n *node) kill() {
	n.Close()
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	n.cluster.alive = slices.DeleteFunc(n.cluster.alive, func(other *node) bool { return other == n })
}

// do makes a call that has arrived at a node, and returns the node that served it.
func (n *node) do(ctx context.Context, call *bridge.Call) (*node, mcp.Result, error) {
	request := cluster.Request{User: call.Principal.DataOwner()}
	for range 8 {
		owner, err := n.Affinity.Locate(ctx, request)
		if err != nil {
			return n, mcp.Result{}, err
		}
		if owner == "" {
			owner = n.Deputy(request.Gone)
		}
		switch next := n.cluster.named(owner); {
		case owner == "" || owner == n.name:
			result, err := n.Gateway.Do(ctx, call)
			return n, result, err
		case next == nil:
			request.Gone = owner
		default:
			n, request.Forwarded, request.Gone = next, true, ""
		}
	}
	return n, mcp.Result{}, errors.New("the call went round in circles")
}

// mint stands for POST /v1/tokens.
func (n *node) mint(user *auth.Principal) {
	holder := app.Holder{User: user.DataOwner(), Verify: func(context.Context) (*auth.Principal, error) { return user, nil }}
	announced := holder
	holder.Tell = func(_ context.Context, name string) {
		if other := n.cluster.named(name); other != nil {
			other.ExpectHolder(announced)
		}
	}
	n.ExpectHolder(holder)
}

func (n *node) Draining() bool { return n.draining.Load() }

func (n *node) Up() bool { return true }

func (n *node) Deputy(gone string) string {
	for _, other := range n.cluster.all() {
		if n.Draining() && !other.Draining() && other.name != gone {
			return other.name
		}
	}
	return ""
}

func (n *node) Peers(context.Context) (names []string) {
	for _, other := range n.cluster.all() {
		if other != n {
			names = append(names, other.name)
		}
	}
	return names
}

func (n *node) Ask(_ context.Context, name, user string) (cluster.Role, error) {
	if other := n.cluster.named(name); other != nil {
		return other.Affinity.Role(user), nil
	}
	return cluster.Absent, nil
}

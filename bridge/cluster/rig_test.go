package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
)

// rig is a cluster in memory. Its tests run in a synctest bubble.
type rig struct {
	t        *testing.T
	nodes    map[string]*testNode
	settings *config.Settings
	down     atomic.Bool
	reads    atomic.Int64
}

type testNode struct {
	*Affinity
	rig            *rig
	draining, dead atomic.Bool

	mu sync.Mutex
	// running has the users who have a process here.
	running map[string]bool
	// exitTime is how long a process takes to exit.
	exitTime time.Duration
}

func newRig(t *testing.T, server config.Server) (r *rig, a, b, c *testNode) {
	server.IdleTimeout = time.Minute
	r = &rig{t: t, nodes: map[string]*testNode{}, settings: &config.Settings{Servers: []config.Server{server}}}
	tables := map[string]storage.Table{}
	open := func(name string, limit int) storage.Table {
		if tables[name] == nil {
			tables[name] = faultyTable{storage.InMemory(name, limit), r}
		}
		return tables[name]
	}
	for _, name := range []string{"a", "b", "c"} {
		n := &testNode{rig: r, running: map[string]bool{}}
		n.Affinity = NewAffinity(Options{
			Node: Node(name), Tables: open, Members: n, EndProcesses: n.endProcesses,
			Settings: func() *config.Settings { return r.settings },
		})
		r.nodes[name] = n
	}
	return r, r.nodes["a"], r.nodes["b"], r.nodes["c"]
}

// route follows a request from node to node as the proxy does, and returns the one that serves it.
func (n *testNode) route(request Request) *testNode {
	n.rig.t.Helper()
	for range 8 {
		name, err := n.Locate(n.rig.t.Context(), request)
		if err != nil {
			n.rig.t.Errorf("node %s: %v", n.self, err)
			return n
		}
		switch next := n.rig.nodes[name]; {
		case next == nil || next == n:
			return n
		case next.dead.Load():
			request.Gone = name
		default:
			n, request.Gone, request.Forwarded = next, "", true
		}
	}
	n.rig.t.Error("the request goes round in circles")
	return n
}

// call routes a user's call and starts their process, which must then be their only one among the nodes that take calls.
func (n *testNode) call(user string) *testNode {
	n.rig.t.Helper()
	owner := n.route(Request{User: user})
	owner.mu.Lock()
	owner.running[user] = true
	owner.mu.Unlock()
	for _, other := range n.rig.nodes {
		if other != owner && !other.dead.Load() && other.runs(user) {
			n.rig.t.Errorf("%s has processes on %s and %s", user, owner.self, other.self)
		}
	}
	return owner
}

func (n *testNode) runs(user string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.running[user]
}

func (n *testNode) endProcesses(ctx context.Context, user string) error {
	if !n.runs(user) {
		return nil
	}
	select {
	case <-time.After(n.exitTime):
	case <-ctx.Done():
		return ctx.Err()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.running, user)
	return nil
}

func (n *testNode) Draining() bool { return n.draining.Load() }
func (n *testNode) Up() bool       { return true }

func (n *testNode) Peers(context.Context) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n.rig.nodes)), func(name string) bool { return name == n.self })
}

func (n *testNode) Deputy(gone string) string {
	for _, name := range n.Peers(context.Background()) {
		if n.Draining() && name != gone && !n.rig.nodes[name].Draining() {
			return name
		}
	}
	return ""
}

func (n *testNode) Ask(_ context.Context, node, user string) (Role, error) {
	if n.rig.nodes[node].dead.Load() {
		return Absent, nil
	}
	return n.rig.nodes[node].Role(user), nil
}

// faultyTable counts reads, and fails them during an outage. Every claim begins with one.
type faultyTable struct {
	storage.Table
	rig *rig
}

func (f faultyTable) Of(owner string) storage.Table { return faultyTable{f.Table.Of(owner), f.rig} }

func (f faultyTable) Get(ctx context.Context, key string) ([]byte, error) {
	if f.rig.down.Load() {
		return nil, errors.New("the table is down")
	}
	f.rig.reads.Add(1)
	return f.Table.Get(ctx, key)
}

func wantNode(t *testing.T, what string, got, want *testNode) {
	t.Helper()
	if got != want {
		t.Errorf("%s went to node %s, want %s", what, got.self, want.self)
	}
}

package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
)

const (
	maxRecords = 100_000
	// cacheTTL is shorter than the silence after which a node is given up, so one that was stalled looks again before it serves.
	cacheTTL = 2 * time.Second
	// userTTL is how long a user's record outlasts their last process. It covers a session that sits idle with an open stream.
	userTTL    = 24 * time.Hour
	renewEvery = time.Hour
)

// Members is one node's view of the cluster.
type Members interface {
	// Draining reports whether this node is shutting down.
	Draining() bool
	// Deputy returns a node that takes new work while this one drains, or "". It is never the one named as gone.
	Deputy(gone string) string
	// Up reports whether the shared tables answered at the last heartbeat.
	Up() bool
	// Peers returns the other nodes. Like Ask, it works while the shared tables are down.
	Peers(ctx context.Context) []string
	// Ask returns another node's Affinity.Role, or Absent if that node is dead.
	Ask(ctx context.Context, node, user string) (Role, error)
}

// Options are what an Affinity works with.
type Options struct {
	Node     Node
	Tables   storage.Tables
	Members  Members
	Settings func() *config.Settings
	// EndProcesses ends a user's processes on this node, and returns when they have exited.
	EndProcesses func(ctx context.Context, user string) error
}

// Affinity keeps the processes of each user or event connection on one node, and records where tasks are.
// It is safe for concurrent use. A bridge that runs alone uses only NoteTask, which then does nothing.
type Affinity struct {
	Options
	self string
	// users has a table of its own, so that a flood of connections cannot evict a user's record.
	users, others storage.Table
	cache         *cache
	lastRelease   atomic.Pointer[time.Time]
}

// NewAffinity makes the Affinity of one node.
func NewAffinity(options Options) *Affinity {
	return &Affinity{
		Options: options,
		self:    string(options.Node),
		users:   options.Tables("user-nodes", maxRecords),
		others:  options.Tables("homes", maxRecords),
		cache:   newCache(maxRecords),
	}
}

// Request is what the choice of a node depends on.
type Request struct {
	// User is the principal's DataOwner.
	User       string
	Connection string
	// Gone is a node that this request has found dead.
	Gone string
	// Forwarded is set if another node has sent the request here.
	Forwarded bool
	// NoHandover is set for a request that a draining node can still answer, such as a list.
	NoHandover bool
}

// Locate returns the node that must serve a request, which may be this one, or "" if any will do.
// This node claims what has no node or a dead one. While it drains, it hands its user over instead, which waits for their calls.
func (a *Affinity) Locate(ctx context.Context, request Request) (string, error) {
	switch byUser, ttl := a.policy(); {
	case byUser:
		return a.locateUser(ctx, request, ttl+userTTL)
	case ttl > 0 && request.Connection != "":
		return a.locateConnection(ctx, request, ttl)
	}
	return "", nil
}

// ByUser reports whether the settings give users processes of their own, so that Locate goes by the user.
func (a *Affinity) ByUser() bool {
	byUser, _ := a.policy()
	return byUser
}

// policy says what requests are placed by, and how long a process can outlast a request. ttl is 0 if all servers are shared.
func (a *Affinity) policy() (byUser bool, ttl time.Duration) {
	settings := a.Settings()
	for i := range settings.Servers {
		server := &settings.Servers[i]
		if server.Scope == config.ScopeShared || !server.Startable() {
			continue
		}
		// With identities, scope: session gives a user a process for their plain calls too.
		byUser = byUser || server.Scope == config.ScopeUser || server.ManyUsers
		ttl = max(ttl, server.IdleTimeout+settings.MaxCallTime)
	}
	return byUser, ttl
}

// locateConnection caches nothing, since a caller can name any number of connections.
func (a *Affinity) locateConnection(ctx context.Context, request Request, ttl time.Duration) (string, error) {
	table := a.others.Of(request.User)
	key := storage.Key("connection", request.User, request.Connection)
	node, err := a.claim(ctx, table, key, request.Gone, ttl, func() {})
	if err != nil || node == "" {
		return "", err
	}
	return node, table.Renew(ctx, key, ttl)
}

// claim returns the node that a record names. If that is none or the one that is gone, it calls beforeWrite and writes this node.
// A node that drains claims nothing, and returns "".
func (a *Affinity) claim(
	ctx context.Context, table storage.Table, key, gone string, ttl time.Duration, beforeWrite func(),
) (string, error) {
	for {
		record, err := table.Get(ctx, key)
		if err != nil {
			return "", err
		}
		if record != nil && string(record) != gone {
			return string(record), nil
		}
		if a.Members.Draining() {
			return "", nil
		}
		beforeWrite()
		if record == nil {
			_, err = table.Add(ctx, key, []byte(a.self), ttl)
		} else {
			_, err = table.Swap(ctx, key, record, []byte(a.self), ttl)
		}
		if err != nil {
			return "", err
		}
	}
}

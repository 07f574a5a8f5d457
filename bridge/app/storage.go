package app

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/rules"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/storage/redis"
	"mcpbridge/bridge/storage/sqlite"
	"mcpbridge/sse"
)

// Storage is where a bridge keeps what its calls leave behind. It is all that tells one bridge from a node of a cluster.
type Storage struct {
	// Node is empty for a bridge that runs alone.
	Node cluster.Node
	// Members is nil for a bridge that runs alone.
	Members cluster.Members
	Jobs    jobs.Storage
	// StartRecovery, if set, has the storage take over the jobs of bridges that have stopped.
	StartRecovery func(*jobs.Runner)
	// Check, if set, says what is wrong with the jobs' database.
	Check   func() error
	Secret  []byte
	Tables  storage.Tables
	Limiter rules.Limiter
	Events  sse.Store
}

// InMemory is the storage that ends with the process.
func InMemory(settings *config.Settings) Storage {
	return Storage{
		Jobs:   jobs.Storage{Tables: storage.InMemory, SingleNode: true},
		Secret: []byte(rand.Text()), Tables: storage.InMemory,
		Limiter: rules.NewLimiter(), Events: sse.NewBuffer(EventLimits(settings)),
	}
}

// InStateFolder is the storage of a bridge that runs alone. Background calls, their keys and signed URLs outlast a restart.
func InStateFolder(ctx context.Context, settings *config.Settings, opened *Closers) (Storage, error) {
	s := InMemory(settings)
	calls, err := sqlite.OpenCalls(settings.StateDir)
	if err == nil {
		opened.Add(calls.Close)
		s.Secret, err = calls.Secret(ctx, "gateway")
	}
	if err != nil {
		return s, fmt.Errorf("%w\nBackground calls are kept in the state folder. Give --state-dir a folder that can be written, "+
			"or set BRIDGE_KEEP_CALLS=memory to lose them at each restart", err)
	}
	s.Jobs = jobs.Storage{Node: calls.Run, Archive: calls, Tables: calls.Tables, SingleNode: true, Startup: settings.Startup}
	s.StartRecovery, s.Check = calls.StartRecovery, calls.Check
	if earlier := settings.CommonFolder; earlier.Path != "" {
		return s, calls.AdoptKeys(earlier.Path, earlier.Until)
	}
	return s, nil
}

// InRedis is the storage of a cluster's node, whose Members the caller sets.
func InRedis(ctx context.Context, settings *config.Settings, nodes *redis.Cluster) (Storage, error) {
	secret, err := nodes.Secret(ctx, "gateway")
	return Storage{
		Jobs: jobs.Storage{Node: cluster.Node(nodes.Node), Archive: nodes.Archive(), Tables: nodes.Tables},
		Node: cluster.Node(nodes.Node), Secret: secret, Tables: nodes.Tables,
		Limiter: nodes.Limiter(), Events: nodes.Events(EventLimits(settings)),
	}, err
}

// sharedTables are the tables that other nodes see too, or nil.
func (s Storage) sharedTables() storage.Tables {
	if s.Node == "" {
		return nil
	}
	return s.Tables
}

func (s Storage) linkTables() []storage.Table {
	local := storage.InMemory("links", bridge.MaxLinks)
	if s.Node == "" {
		return []storage.Table{local}
	}
	return []storage.Table{s.Tables("links", bridge.MaxLinks), local}
}

// EventLimits bound what is held for event streams.
func EventLimits(settings *config.Settings) sse.Limits {
	return sse.DefaultLimits().Within(int(config.Budget()), settings.MaxRetention)
}

// Database keeps what must outlast a restart: API keys, secrets and OAuth state.
type Database interface {
	Keys() keys.Store
	Secret(ctx context.Context, name string) ([]byte, error)
	Tables(name string, limit int) storage.Table
	Scrub(ctx context.Context) error
}

// OpenCluster connects to Redis, or returns nil if the settings name none.
func OpenCluster(ctx context.Context, settings *config.Settings, log *slog.Logger, opened *Closers) (*redis.Cluster, error) {
	if settings.Redis.URL == "" {
		return nil, nil
	}
	nodes, err := redis.Connect(ctx, settings.Redis, log)
	if err == nil {
		opened.Add(nodes.Close)
	}
	return nodes, err
}

// OpenDatabase returns the cluster's database, or with no cluster the state folder's.
func OpenDatabase(settings *config.Settings, nodes *redis.Cluster, opened *Closers) (Database, error) {
	if nodes != nil {
		return nodes, nil
	}
	database, err := sqlite.Open(settings.StateDir)
	if err != nil {
		return nil, err
	}
	opened.Add(func() { _ = database.Close() })
	return database, nil
}

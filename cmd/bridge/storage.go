package main

import (
	"context"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/keys"
	"mcpbridge/bridge/state"
	"mcpbridge/bridge/store"
)

// storage keeps what must outlast a restart: in the state folder, or for a cluster in Redis.
type storage interface {
	Keys() keys.Store
	Secret(ctx context.Context, name string) ([]byte, error)
	Tables(name string, limit int) store.Store
}

// openCluster connects to Redis, or returns nil if the settings name none.
func openCluster(ctx context.Context, settings *config.Settings, log logger, opened *closers) (*cluster.Cluster, error) {
	if settings.Redis.URL == "" {
		return nil, nil
	}
	nodes, err := cluster.Connect(ctx, settings.Redis, log.Logger)
	if err == nil {
		opened.add(nodes.Close)
	}
	return nodes, err
}

func openStorage(settings *config.Settings, nodes *cluster.Cluster, opened *closers) (storage, error) {
	if nodes != nil {
		return nodes, nil
	}
	database, err := state.Open(settings.StateDir)
	if err != nil {
		return nil, err
	}
	opened.add(func() { _ = database.Close() })
	return database, nil
}

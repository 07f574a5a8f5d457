package app

import (
	"log/slog"
	"path/filepath"
	"slices"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect"
	"mcpbridge/bridge/observe/audit"
	"mcpbridge/bridge/observe/telemetry"
	"mcpbridge/bridge/servers/prestart/cores"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/storage/filecache"
)

// Closers end what has been opened, last first.
type Closers []func()

// Add notes how to end one more thing.
func (c *Closers) Add(closer func()) { *c = append(*c, closer) }

// Close ends them all.
func (c *Closers) Close() {
	for _, closer := range slices.Backward(*c) {
		closer()
	}
}

// OpenParts opens the parts of a bridge that runs alone. For a cluster, replace their Storage.
func OpenParts(settings *config.Settings, log *slog.Logger, opened *Closers) (parts Parts, err error) {
	connector := connect.New(settings.StateDir, log)
	opened.Add(connector.Close)
	parts = Parts{Log: log, Connector: connector, Packages: connector, Storage: InMemory(settings), Limits: processLimits(settings)}
	parts.Cores = cores.Machine()
	if settings.StateDir != "" {
		parts.Lists = filecache.Folder(filepath.Join(settings.StateDir, "lists"))
	}
	parts.Stores = storage.NewMonitor(log)
	database := &lazyDatabase{dir: settings.StateDir}
	opened.Add(database.close)
	opened.Add(parts.Stores.Watch("bridge.db", database.check))
	parts.Database = database.open
	if settings.Audit.Path != "" {
		ledger, err := audit.Open(settings.Audit.Path, int64(settings.Audit.MaxSize), log)
		if err != nil {
			return parts, err
		}
		parts.Ledger = ledger
		opened.Add(func() {
			if err := ledger.Close(); err != nil {
				log.Error("the audit ledger did not close cleanly", "error", err)
			}
		})
	}
	parts.Tracer, err = telemetry.NewTracer(settings.Tracing.Endpoint, log)
	if err == nil {
		opened.Add(parts.Tracer.Close)
	}
	return parts, err
}

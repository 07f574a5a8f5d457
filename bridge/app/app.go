// Package app puts a running bridge together from its settings, and reloads, drains and stops it.
package app

import (
	"context"
	"log/slog"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/accounts"
	"mcpbridge/bridge/access/approval"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/access/rules"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/exchange"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/notify"
	"mcpbridge/bridge/observe/activity"
	"mcpbridge/bridge/observe/audit"
	"mcpbridge/bridge/observe/telemetry"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/pool"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/tools/builtin"
	"mcpbridge/bridge/tools/registry"
	"mcpbridge/bridge/users"
	"mcpbridge/sse"
)

// lastEndingsWithin is how long the calls that Close fails have to record, save and publish that.
const lastEndingsWithin = 2 * time.Second

// Connector reaches the servers.
type Connector interface {
	Dial(context.Context, *config.Settings, launch.Spec) (upstream.Transport, error)
}

// Parts are what a bridge has outside itself. OpenParts opens the real ones, and a test brings its own.
type Parts struct {
	Log       *slog.Logger
	Connector Connector
	Storage   Storage
	Limits    pool.Limits
	// Cores is nil where the cores always count as idle.
	Cores Cores
	// Database opens what keeps keys, secrets and accounts, the first time that it is called.
	Database func() (Database, error)
	// Stores is nil where nothing watches the databases.
	Stores *storage.Monitor
	// URL is where a browser reaches the bridge. It is empty for one that has no port.
	URL string
	// Lists is nil where nothing can be remembered.
	Lists lists.Cache
	// Packages is nil for a bridge that does not look for new versions.
	Packages Packages
	// Ledger and Tracer are nil when they are off.
	Ledger *audit.Ledger
	Tracer *telemetry.Tracer
}

// App is one running bridge, as the surfaces use it.
type App struct {
	Parts
	Gateway   *bridge.Gateway
	Directory *bridge.Directory
	Router    *bridge.Router
	Health    *bridge.HealthCheck
	Jobs      *jobs.Runner
	Accounts  *accounts.Accounts
	Users     *users.Users
	Links     *links.Links
	FileLinks users.FileLinks
	Tasks     *exchange.Tasks
	Notifier  *notify.Notifier
	Events    *sse.Hub
	Metrics   *telemetry.Metrics
	Activity  *activity.Tracker
	Node      cluster.Node
	Affinity  *cluster.Affinity

	supervisor *supervisor.Supervisor
	registry   *registry.Registry
	restarts   exchange.Restarts
	// endQuestions fails the calls that wait for an approval or a sign-in.
	endQuestions context.CancelFunc
}

// Start starts the servers of the settings in the background.
func Start(settings *config.Settings, parts Parts) (*App, error) {
	a := &App{Parts: parts, Node: parts.Storage.Node, Metrics: telemetry.NewMetrics(), Activity: activity.New(parts.Log)}
	if err := a.openDirectory(settings); err != nil {
		return nil, err
	}
	sealer := seal.New(a.Storage.Secret)
	a.Links = links.New(sealer, a.Storage.Jobs.Tables)
	a.Affinity = a.newAffinity()
	a.Tasks = exchange.NewTasks(a.Directory, a.Affinity)
	a.restarts = exchange.NewRestarts(a.Storage.Jobs.Tables)
	servers := exchange.NewBackend(a.Tasks, a.restarts, sealer, a.Node, settings.MaxInflight)
	a.Router = bridge.NewRouter(a.Directory, servers, a.Storage.linkTables()...)
	recorder := &bridge.Recorder{Settings: a.Directory.Settings, Metrics: a.Metrics, Tracer: a.Tracer, Activity: a.Activity}
	if a.Ledger != nil {
		recorder.Ledger = a.Ledger
	}
	serving, beginDrain := context.WithCancel(context.Background())
	a.endQuestions = beginDrain
	asker := servers.Asker(serving, a.Directory)
	a.Accounts = accounts.New(accounts.Options{
		Directory: a.Directory, Asker: asker, URL: a.URL, Database: func() (accounts.Database, error) { return a.Database() },
		HasDatabase: func() bool {
			return settings.Auth.HasIdentities() || settings.Redis.URL != "" || settings.HasKeysFile()
		},
	})
	gates := bridge.Gates{First: bridge.StandardGates(), Last: []bridge.Gate{approval.Gate{Asker: asker, Directory: a.Directory}}}
	folders := a.newFolders(settings)
	gates.First = append(gates.First, folders)
	if a.Node != "" {
		gates.Last = append(gates.Last, a.Affinity)
	}
	a.Gateway = bridge.NewGateway(a.Router, gates, a.Accounts, recorder)
	a.Health = &bridge.HealthCheck{Directory: a.Directory, Gateway: a.Gateway, Stores: a.Stores}
	a.Notifier = notify.New(a.Directory, a.Router, a.Tasks, a.Log)
	a.Events = sse.NewHub(a.Storage.Events, EventLimits(settings))
	a.FileLinks = users.FileLinks{Folders: folders, Links: a.Links, PublicURL: settings.PublicURL}
	a.Jobs = jobs.NewRunner(jobs.Options{
		Gateway: a.Gateway, Events: a.Events, BaseURL: settings.PublicURL, Links: a.Links, Routing: a.Directory.Routing,
		Storage: a.Storage.Jobs, Retention: settings.MaxRetention, Files: a.FileLinks,
		MaxDetached: settings.MaxInflight, Budget: config.Budget(), MaxResult: settings.MaxResult,
	})
	if err := a.openUsers(settings, folders); err != nil {
		return nil, err
	}
	if a.Storage.StartRecovery != nil {
		a.Storage.StartRecovery(a.Jobs)
	}
	supervising := supervisor.Options{
		Dial: a.dial, Observer: observer{a.Notifier, a}, Limits: a.Limits, Lists: a.Lists, InCluster: a.Node != "", Log: a.Log,
		Node: thisNode{a}, Accounts: a.Accounts,
	}
	if a.Packages != nil {
		supervising.Packages = serverPackages{a}
	}
	a.supervisor = supervisor.New(supervising)
	exportMetrics(a, servers)

	if err := a.Apply(settings); err != nil {
		return nil, err
	}
	if a.registry != nil {
		a.registry.Start()
	}
	return a, nil
}

func (a *App) openDirectory(settings *config.Settings) (err error) {
	var providers []bridge.Provider
	if settings.Tenancy.Enabled {
		providers = append(providers, builtin.CurrentUser{})
	}
	if settings.Registry.URL == "" {
		a.Directory = bridge.NewDirectory(providers, nil)
		return nil
	}
	a.registry, err = registry.New(registry.Options{
		Settings: settings.Registry, MaxResult: settings.MaxResult, Cache: a.Storage.sharedTables(), Log: a.Log,
		Changed: func() { a.Notifier.Rerouted(a.Directory.Refresh()) },
	})
	a.Directory = bridge.NewDirectory(providers, a.registry)
	return err
}

func (a *App) dial(ctx context.Context, spec launch.Spec) (upstream.Transport, error) {
	return a.Connector.Dial(ctx, a.Directory.Settings(), spec)
}

// Apply takes up settings that config.Settings.Reload gave. Only the servers that changed restart, and
// calls in flight finish. With an error nothing changes.
func (a *App) Apply(settings *config.Settings) error {
	compiled, err := rules.Compile(settings, a.Storage.Limiter)
	if err != nil {
		return err
	}
	a.supervisor.Apply(settings.Servers, func(servers []*supervisor.Server) {
		a.Notifier.Rerouted(a.Directory.Configure(settings, compiled, servers))
	})
	return nil
}

// Processes describes a user's processes on this node, or with "" all of them.
func (a *App) Processes(user string) []supervisor.Process { return a.supervisor.Processes(user) }

// Drain refuses new calls, and waits until those in flight have ended and said so, or until ctx has ended.
func (a *App) Drain(ctx context.Context) {
	a.Gateway.Refuse()
	a.endQuestions()
	if a.Gateway.AwaitIdle(ctx) != nil || a.Jobs.AwaitEndings(ctx) != nil {
		a.Log.Warn("stopping with calls in flight", "calls", a.Gateway.Active())
	}
}

// Close stops every server, which fails the calls that are left, and waits until no process remains.
func (a *App) Close() {
	a.Gateway.Refuse()
	a.endQuestions()
	if a.registry != nil {
		a.registry.Close()
	}
	a.supervisor.Close()
	a.Users.Folders.Store.Close()
	if a.Users.Deletions != nil {
		a.Users.Deletions.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastEndingsWithin)
	defer cancel()
	_ = a.Gateway.AwaitIdle(ctx) // the ledger notes the rest as lost
	_ = a.Jobs.AwaitEndings(ctx) // the other nodes report the rest as lost
}

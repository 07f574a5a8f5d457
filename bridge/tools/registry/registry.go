// Package registry keeps the tools that a platform defines in a service of its own.
package registry

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/singleflight"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

// Options are what a Registry is made with.
type Options struct {
	Settings  config.Registry
	MaxResult config.Size
	// Cache is Redis in a cluster, and otherwise nil.
	Cache storage.Tables
	Log   *slog.Logger
	// Changed is called after Tools has changed, once for a burst and with no lock held.
	Changed func()
}

// Tool is one usable record. It never changes.
type Tool struct {
	Name, Org string
	// Definition is the MCP tool under Name.
	Definition []byte
	// Server and Tool are what a record of type mcp points at.
	Server, Tool string
	// Run makes the request of a record of type api, and is otherwise nil.
	Run func(ctx context.Context, arguments []byte) (mcp.Result, error)
}

// Registry follows the registry service and its change events. It is safe for concurrent use.
type Registry struct {
	options Options
	log     *slog.Logger
	service *http.Client
	apis    *apiClient
	kafka   []kgo.Opt

	table         table
	cache, misses storage.Table
	// notices holds the latest notice of any node, and unsent is this node's next.
	notices storage.Table
	unsent  atomic.Pointer[notice]
	lookups singleflight.Group
	// wanted asks for a load ahead of its time, and announcements for a call of Changed.
	wanted        chan struct{}
	announcements chan chan struct{}
	// complaints are the faults of the latest list, so that each is logged once. Only keepLoading uses it.
	complaints map[string]bool
	settled    <-chan struct{}

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu                    sync.Mutex
	latest, running, next *load
}

// New checks the options. It starts nothing.
func New(options Options) (*Registry, error) {
	apis, err := newAPIClient(options.Settings.AllowedHosts, options.MaxResult)
	if err != nil {
		return nil, err
	}
	r := &Registry{
		options: options, log: options.Log.With("server", config.RegistryServer), apis: apis,
		service: &http.Client{Transport: newTransport(http.ProxyFromEnvironment), CheckRedirect: checkServiceRedirect},
		table:   table{entries: map[string]*entry{}}, misses: storage.InMemory("", maxMisses),
		wanted: make(chan struct{}, 1), announcements: make(chan chan struct{}), next: newLoad(),
	}
	r.settled = r.next.done
	if options.Cache != nil {
		r.cache, r.notices = options.Cache("registry", maxEntries), options.Cache("registry-notices", 1)
	}
	r.kafka, err = kafkaOptions(options.Settings.Kafka)
	if err != nil {
		return nil, err
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	return r, nil
}

// Start begins to load the list and to read events.
func (r *Registry) Start() {
	r.workers.Go(r.keepAnnouncing)
	r.workers.Go(r.keepLoading)
	if r.notices != nil {
		r.workers.Go(r.followPeers)
	}
	if r.kafka != nil {
		r.workers.Go(r.consume)
	}
}

// Close ends all that Start began, and waits for it.
func (r *Registry) Close() {
	r.stop()
	r.workers.Wait()
	r.service.CloseIdleConnections()
	r.apis.client.CloseIdleConnections()
}

// Settled is closed once the first load has succeeded or failed.
func (r *Registry) Settled() <-chan struct{} { return r.settled }

// Err is the latest load's failure.
func (r *Registry) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == nil {
		return nil
	}
	return r.latest.err
}

// Tools returns the tools in the order of their names.
func (r *Registry) Tools() []*Tool { return r.table.tools() }

// announce returns when Changed has seen every change made so far.
func (r *Registry) announce(ctx context.Context) error {
	done := make(chan struct{})
	select {
	case r.announcements <- done:
		return wait.For(ctx, done)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Registry) reportChange() {
	defer fault.Recover(nil)
	if r.table.changed.Swap(false) {
		r.options.Changed()
	}
}

func (r *Registry) keepAnnouncing() {
	for {
		select {
		case done := <-r.announcements:
			r.reportChange()
			close(done)
		case <-r.ctx.Done():
			return
		}
	}
}

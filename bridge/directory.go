package bridge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/access/rules"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

const (
	// stragglerWait is how long a list waits for one server when others have something to show.
	stragglerWait = 2 * time.Second
	// modelWait is that for a model's list.
	modelWait = 30 * time.Second
	// clientWait is that for an MCP client. Some give up on a server after 30 s.
	clientWait = 20 * time.Second
	// A list whose server announces no changes is read again when a caller wants it and it is this old.
	unannouncedAge      = time.Second
	unannouncedToolsAge = 30 * time.Second
)

// Directory holds the current Routing, and waits for the servers that are about to change it. It is safe for concurrent use.
type Directory struct {
	providers []Provider
	registry  Registry
	started   time.Time

	writing   sync.Mutex
	routing   atomic.Pointer[Routing]
	published wait.Signal
}

// NewDirectory makes a directory that Configure must fill. registry may be nil.
func NewDirectory(providers []Provider, registry Registry) *Directory {
	if registry != nil {
		providers = append(providers, registry)
	}
	d := &Directory{providers: providers, registry: registry, started: time.Now()}
	d.routing.Store(&Routing{})
	return d
}

// Routing returns the one in force.
func (d *Directory) Routing() *Routing { return d.routing.Load() }

// Settings returns those in force.
func (d *Directory) Settings() *config.Settings { return d.Routing().Settings }

// Configure takes up new settings and their servers.
func (d *Directory) Configure(settings *config.Settings, compiled *rules.Rules, servers []*supervisor.Server) (before, after *Routing) {
	d.writing.Lock()
	defer d.writing.Unlock()
	return d.publish(&Routing{Settings: settings, Rules: compiled, Servers: servers})
}

// Refresh takes up what the servers and providers list now.
func (d *Directory) Refresh() (before, after *Routing) {
	d.writing.Lock()
	defer d.writing.Unlock()
	now := d.Routing()
	return d.publish(&Routing{Settings: now.Settings, Rules: now.Rules, Servers: now.Servers})
}

func (d *Directory) publish(next *Routing) (before, after *Routing) {
	var sources []catalog.Source
	for _, server := range next.Servers {
		sources = append(sources, catalog.Source{Server: server.Config, Seniority: server.Seniority, Listing: server.Lists.Listing()})
	}
	next.bindings = map[*catalog.Definition]Binding{}
	for _, provider := range d.providers {
		source, bindings := provider.Provide()
		sources = append(sources, source)
		maps.Copy(next.bindings, bindings)
	}
	next.catalog = catalog.Build(sources)
	next.perCaller = slices.ContainsFunc(next.Servers, (*supervisor.Server).PerOwner)
	next.overdue = fault.New(fault.Timeout, "the call timed out after %s: raise maxCallTime if it needs longer", next.Settings.MaxCallTime)
	defer d.published.Broadcast()
	return d.routing.Swap(next), next
}

// Catalog is List for a caller who looks for one thing, and so waits for their own processes.
// It fails if every server is missing.
func (d *Directory) Catalog(ctx context.Context, caller *Caller, kind catalog.Kind) (*catalog.Catalog, error) {
	view, omitted := d.list(ctx, caller, kind, 0)
	if omitted != nil && !hasAnyListing(view) {
		return view, omitted[0].Cause
	}
	return view, nil
}

// List returns what the caller may see, once the servers that are about to list the given kind have, and the servers that have not.
// It fails if that is all of them, and they are down for everybody.
func (d *Directory) List(ctx context.Context, caller *Caller, kind catalog.Kind) (*catalog.Catalog, Omissions, error) {
	view, omitted := d.list(ctx, caller, kind, stragglerWait)
	if omitted != nil && !hasAnyListing(view) && !slices.ContainsFunc(omitted, func(o Omission) bool { return o.isCallersOwn }) {
		return view, omitted, omitted[0].Cause
	}
	return view, omitted, nil
}

func hasAnyListing(view *catalog.Catalog) bool {
	return slices.ContainsFunc(view.Sources, func(source catalog.Source) bool { return source.Listing != nil })
}

// list waits up to patience for each of the caller's own processes, or with 0 until it has started or failed.
func (d *Directory) list(ctx context.Context, caller *Caller, kind catalog.Kind, patience time.Duration) (*catalog.Catalog, Omissions) {
	d.AwaitStart(ctx, caller)
	failures := d.awaitOwnListings(ctx, caller, patience)
	maxAge := unannouncedAge
	if kind == catalog.Tools {
		maxAge = unannouncedToolsAge
	}
	for _, tracker := range d.trackers(caller) {
		tracker.Freshen(kind, maxAge)
	}
	d.awaitRelisting(ctx, caller)

	routing := d.Routing()
	view := routing.View(caller)
	var omitted Omissions
	for _, source := range view.Sources {
		if server := routing.ServerNamed(source.Server.Name); source.Listing == nil && server != nil && !server.Config.Disabled {
			cause := cmp.Or(failures[server], server.Unavailable(caller.ProcessKey(server)))
			omitted = append(omitted, Omission{server.Config.Name, cause, server.Config.Startable() && listsPerCaller(server, caller)})
		}
	}
	return view, omitted
}

// match is a tool or a prompt, with the routing and the caller's catalogue that it was found in.
type match struct {
	routing *Routing
	known   *catalog.Catalog
	item    *catalog.Item
}

func (d *Directory) lookUp(caller *Caller, kind catalog.Kind, name string) match {
	routing := d.Routing()
	known := routing.known(caller)
	return match{routing, known, known.Find(kind, name)}
}

// find returns the tool or prompt of a name, also one that the gates would deny. It waits for the servers that may be about to list it.
func (d *Directory) find(ctx context.Context, caller *Caller, kind catalog.Kind, name string) (match, error) {
	found := d.lookUp(caller, kind, name)
	if found.item != nil {
		return found, nil
	}
	var unavailable error
	awaited := found.routing.Servers
	for _, server := range found.routing.ServersFor(caller) {
		if server.Config.Disabled || caller.Server == "" && !strings.HasPrefix(name, server.Config.ExposedPrefix()) {
			continue
		}
		unavailable = cmp.Or(unavailable, awaitListing(ctx, caller, server))
		found = d.lookUp(caller, kind, name)
		if found.item != nil {
			return found, nil
		}
	}
	if !slices.Equal(awaited, found.routing.Servers) { // a reload has replaced them
		return d.find(ctx, caller, kind, name)
	}
	d.awaitRelisting(ctx, caller)
	if kind == catalog.Tools && d.registry != nil && caller.Server == "" {
		org := ""
		if found.routing.isWithinOrg(caller) {
			org = caller.Principal.Org
		}
		unavailable = cmp.Or(d.registry.Lookup(ctx, org, name), unavailable)
	}
	found = d.lookUp(caller, kind, name)
	if found.item != nil {
		return found, nil
	}
	return match{}, cmp.Or(unavailable, found.routing.unknown(caller, kind, name))
}

// Tool returns one tool that the caller may see.
func (d *Directory) Tool(ctx context.Context, caller *Caller, name string) (*catalog.Item, error) {
	found, err := d.find(ctx, caller, catalog.Tools, name)
	if err != nil {
		return nil, err
	}
	if tool := found.routing.View(caller).Find(catalog.Tools, name); tool != nil {
		return tool, nil
	}
	return nil, found.routing.unknown(caller, catalog.Tools, name)
}

// AwaitStart returns when the caller's servers have started or failed, or when one has started and the rest are slow.
func (d *Directory) AwaitStart(ctx context.Context, caller *Caller) {
	d.awaitStart(ctx, caller, stragglerWait)
}

// AwaitStartForClient is AwaitStart for an MCP client. Many list once and ignore news of a change, so it waits longer.
func (d *Directory) AwaitStartForClient(ctx context.Context, caller *Caller) {
	d.awaitStart(ctx, caller, clientWait)
}

// AwaitInstalls is AwaitStart for a model's list. A model cannot see that tools are missing, so it waits longer,
// and for a first install as long as the server's start may take. A server that a later reload adds holds up no list.
func (d *Directory) AwaitInstalls(ctx context.Context, caller *Caller) {
	d.awaitStart(ctx, caller, modelWait)
	for _, server := range d.Routing().ServersFor(caller) {
		if server.IsInstalling() {
			limited, cancel := context.WithDeadline(ctx, d.started.Add(server.Config.StartTimeout))
			_ = wait.For(limited, server.Lists.Settled()) // the list names a server that is still missing
			cancel()
		}
	}
}

// awaitStart counts patience from the bridge's own start.
func (d *Directory) awaitStart(ctx context.Context, caller *Caller, patience time.Duration) {
	for {
		published := d.published.Changed()
		routing := d.Routing()
		servers := routing.ServersFor(caller)
		starting := d.firstUnsettled(servers)
		if starting == nil {
			return
		}
		var impatient <-chan time.Time
		if slices.ContainsFunc(servers, routing.hasListsOf) {
			impatient = wait.After(patience - time.Since(d.started))
		}
		select {
		case <-starting:
		case <-published:
		case <-impatient:
			return
		case <-ctx.Done():
			return
		}
	}
}

// AwaitSettled returns when every server has started or failed, or when ctx ends.
func (d *Directory) AwaitSettled(ctx context.Context) {
	for {
		starting := d.firstUnsettled(d.Routing().Servers)
		if starting == nil || wait.For(ctx, starting) != nil {
			return
		}
	}
}

// firstUnsettled returns the end of the first start of the registry or one of the servers, or nil if all have had theirs.
func (d *Directory) firstUnsettled(servers []*supervisor.Server) <-chan struct{} {
	if d.isRegistryLoading() {
		return d.registry.Settled()
	}
	for _, server := range servers {
		if !server.Lists.IsSettled() {
			return server.Lists.Settled()
		}
	}
	return nil
}

func (d *Directory) isRegistryLoading() bool {
	return d.registry != nil && !wait.IsClosed(d.registry.Settled())
}

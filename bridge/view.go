package bridge

import (
	"context"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/fault"
	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/wait"
)

const (
	// stragglerWait is how long a list waits for one server when others have something to show.
	stragglerWait = 2 * time.Second
	// A list whose server announces no changes is read again when a caller wants it and it is this old.
	unannouncedAge      = time.Second
	unannouncedToolsAge = 30 * time.Second
)

type (
	ownCatalogKey string
	aloneKey      string
	orgKey        string
)

// known returns all that the caller can name, including what the gates then deny.
func (s *state) known(caller *Caller) *catalog.Catalog {
	known := s.catalog
	if s.onDemand {
		known = s.withOwnListings(caller)
	}
	if s.tenancy && !caller.Principal.InEveryOrg() {
		known = withinOrg(known, caller.Principal.Org)
	}
	if caller.Server == "" {
		return known
	}
	if s.byName[caller.Server] == nil {
		return catalog.Build(nil)
	}
	return catalog.Derive(known, aloneKey(caller.Server), func() *catalog.Catalog { return known.Alone(caller.Server) })
}

// withinOrg leaves out what is other organisations', which is then not denied but unknown.
func withinOrg(all *catalog.Catalog, org string) *catalog.Catalog {
	return catalog.Derive(all, orgKey(org), func() *catalog.Catalog {
		return all.Filter(
			func(server *config.Server) bool { return server.Org == "" || server.Org == org },
			func(_ catalog.Kind, item *catalog.Item) bool { return item.Org == "" || item.Org == org },
		)
	})
}

// withOwnListings puts what the caller's own processes list in place of the common listings.
func (s *state) withOwnListings(caller *Caller) *catalog.Catalog {
	sources := slices.Clone(s.catalog.Sources)
	var key []byte
	for i, server := range s.servers {
		owner := ownerOf(server, caller)
		if owner == "" {
			continue
		}
		own, common := server.Listing(owner), sources[i].Listing
		if own != nil && (common == nil || own.Digest != common.Digest) {
			sources[i].Listing = own
			key = append(append(append(key, server.Config.Name...), 0), own.Digest[:]...)
		}
	}
	if key == nil {
		return s.catalog
	}
	return catalog.Derive(s.catalog, ownCatalogKey(key), func() *catalog.Catalog { return catalog.Build(sources) })
}

// Catalog returns what the caller may see, once the servers that are about to list the given kind have.
func (g *Gateway) Catalog(ctx context.Context, caller *Caller, kind catalog.Kind) (*catalog.Catalog, error) {
	g.awaitStart(ctx, caller)
	ownErr := g.awaitOwnListings(ctx, caller)
	maxAge := unannouncedAge
	if kind == catalog.Tools {
		maxAge = unannouncedToolsAge
	}
	for _, instance := range g.instances(caller) {
		instance.Freshen(kind, maxAge)
	}
	g.awaitRelisting(ctx, caller)
	view := g.View(caller)
	if slices.ContainsFunc(view.Sources, func(source catalog.Source) bool { return source.Listing != nil }) {
		return view, nil
	}
	if ownErr != nil {
		return view, ownErr
	}
	for _, server := range g.reachable(caller) {
		if !server.Config.Disabled {
			return view, server.Unavailable()
		}
	}
	return view, nil
}

// View returns what the caller may see right now.
func (g *Gateway) View(caller *Caller) *catalog.Catalog {
	state := g.state.Load()
	view := state.visible(caller, state.known(caller))
	if caller.Only != nil {
		return view.WithOnly(caller.Only)
	}
	return view
}

func (g *Gateway) reachable(caller *Caller) []*supervisor.Server {
	return slices.DeleteFunc(slices.Clone(g.state.Load().servers), func(server *supervisor.Server) bool { return !g.reaches(caller, server.Config) })
}

// awaitStart returns when the servers have started or failed, or when one has started and the rest are slow.
func (g *Gateway) awaitStart(ctx context.Context, caller *Caller) {
	for {
		starting, listed := g.registry != nil && !g.registry.Settled(), false
		for _, server := range g.reachable(caller) {
			starting = starting || !server.IsSettled()
			listed = listed || server.Listing("") != nil
		}
		if !starting || listed && time.Since(g.started) > stragglerWait || wait.Sleep(ctx, 5*time.Millisecond) != nil {
			return
		}
	}
}

// awaitOwnListings starts the caller's own processes where their lists may differ from the common ones.
func (g *Gateway) awaitOwnListings(ctx context.Context, caller *Caller) error {
	var starts sync.WaitGroup
	var first sync.Once
	var failure error
	for _, server := range g.reachable(caller) {
		if !server.Config.Startable() || !listsPerCaller(server.Config, caller) {
			continue
		}
		starts.Go(func() {
			if err := awaitListing(ctx, caller, server); err != nil {
				first.Do(func() { failure = err })
			}
		})
	}
	starts.Wait()
	return failure
}

func listsPerCaller(server *config.Server, caller *Caller) bool {
	return server.PerUser() || server.Scope == config.ScopeSession && caller.Session != ""
}

// awaitRelisting lets a caller who has just changed a server's lists see the change.
func (g *Gateway) awaitRelisting(ctx context.Context, caller *Caller) {
	ctx, cancel := context.WithTimeout(ctx, stragglerWait)
	defer cancel()
	for _, instance := range g.instances(caller) {
		if relisted := instance.Relisting(); relisted != nil {
			_ = wait.For(ctx, relisted)
		}
	}
}

// instances returns the running processes that serve the caller.
func (g *Gateway) instances(caller *Caller) (all []*supervisor.Instance) {
	for _, server := range g.reachable(caller) {
		all = append(all, server.Instances(ownerOf(server, caller))...)
	}
	return all
}

// HasServer returns an error unless the caller's Server is one that it may reach.
func (g *Gateway) HasServer(caller *Caller) error {
	if server := g.state.Load().byName[caller.Server]; server == nil || !g.reaches(caller, server.Config) {
		return fault.New(fault.NotFound, "no server is named %.100q: GET /servers lists them", caller.Server)
	}
	return nil
}

package bridge

import (
	"bytes"
	"slices"

	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/gate"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/registry"
	"mcpbridge/bridge/supervisor"
)

// state is what a call needs to find its server. It is replaced whole, and never changed.
type state struct {
	servers []*supervisor.Server
	byName  map[string]*supervisor.Server
	// catalog is what callers see who have no process of their own.
	catalog *catalog.Catalog
	rules   *gate.Rules
	// records are the registry's, by their definitions in the catalogue.
	records  map[*catalog.Definition]*registry.Tool
	onDemand bool
	tenancy  bool
}

// rebuild makes the state follow the supervisor, and returns the one before and the new one.
func (g *Gateway) rebuild() (before, after *state) {
	g.rebuilding.Lock()
	defer g.rebuilding.Unlock()
	after = &state{rules: g.rules.Load(), servers: g.supervisor.Servers(), byName: map[string]*supervisor.Server{}}
	var sources []catalog.Source
	for _, server := range after.servers {
		after.byName[server.Config.Name] = server
		after.onDemand = after.onDemand || server.OnDemand()
		sources = append(sources, catalog.Source{Server: server.Config, Seniority: server.Seniority, Listing: server.Listing("")})
	}
	own, records := g.ownSources()
	after.catalog, after.records, after.tenancy = catalog.Build(append(sources, own...)), records, g.tenancy
	return g.state.Swap(after), after
}

// reconfigured follows a change of settings, which may change what anyone sees.
func (g *Gateway) reconfigured() {
	before, after := g.rebuild()
	if before == nil {
		return
	}
	for _, server := range before.servers {
		if !slices.Contains(after.servers, server) {
			g.announceLists(server, "", []catalog.Kind{catalog.Tools, catalog.Prompts, catalog.Resources})
			continue
		}
		// The gates may have changed instead.
		g.broadcast(server, Notice{Method: mcp.ToolsChanged, Server: server.Config.Name}, viewChanged(before, after, server.Config.Name))
	}
	g.tellAll(Notice{Method: mcp.ToolsChanged, Server: config.RegistryServer}, viewChanged(before, after, config.RegistryServer))
}

// viewChanged tests whether a watcher sees other tools of a server than before.
func viewChanged(before, after *state, server string) func(*Watcher) bool {
	type views struct{ before, after *catalog.Catalog }
	changed := map[views]bool{}
	toolsIn := func(view *catalog.Catalog) []*catalog.Item {
		return slices.DeleteFunc(slices.Clone(view.Items(catalog.Tools)), func(tool *catalog.Item) bool { return tool.Server.Name != server })
	}
	return func(w *Watcher) bool {
		caller := w.caller.Load()
		pair := views{before.visible(caller, before.known(caller)), after.visible(caller, after.known(caller))}
		if _, compared := changed[pair]; !compared {
			changed[pair] = !slices.EqualFunc(toolsIn(pair.before), toolsIn(pair.after), func(a, b *catalog.Item) bool {
				return a.Name == b.Name && bytes.Equal(a.Raw, b.Raw)
			})
		}
		return changed[pair]
	}
}

func (g *Gateway) announceLists(server *supervisor.Server, owner string, changed []catalog.Kind) {
	var methods []string
	for _, kind := range changed {
		method := mcp.ResourcesChanged
		switch kind {
		case catalog.Tools:
			method = mcp.ToolsChanged
		case catalog.Prompts:
			method = mcp.PromptsChanged
		}
		if !slices.Contains(methods, method) {
			methods = append(methods, method)
			g.broadcast(server, Notice{Method: method, Server: server.Config.Name}, func(w *Watcher) bool {
				return ownedBy(server, owner)(w) && (kind == catalog.Tools || g.opens(w.caller.Load(), server.Config))
			})
		}
	}
}

package bridge

import (
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/rules"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
)

// Routing is the settings, servers and tools at one moment, and what each caller may see of them. It never changes.
type Routing struct {
	Settings *config.Settings
	Rules    *rules.Rules
	Servers  []*supervisor.Server

	// catalog is what callers know who have no process of their own.
	catalog  *catalog.Catalog
	bindings map[*catalog.Definition]Binding
	// perCaller is set when any server gives users or sessions a process of their own.
	perCaller bool
	// overdue ends a call at maxCallTime.
	overdue error
}

// The keys under which catalogues that derive from another are kept.
type (
	perCallerKey string
	orgKey       string
	aloneKey     string
	classKey     string
	viewKey      [sha256.Size]byte
)

// Overdue is the error of a call that has reached maxCallTime.
func (r *Routing) Overdue() error { return r.overdue }

// ServerNamed returns a configured server, or nil.
func (r *Routing) ServerNamed(name string) *supervisor.Server {
	for _, server := range r.Servers {
		if server.Config.Name == name {
			return server
		}
	}
	return nil
}

// hasListsOf reports whether callers see a server's lists, which is a moment after the server has them.
func (r *Routing) hasListsOf(server *supervisor.Server) bool {
	return r.catalog.Sources[slices.Index(r.Servers, server)].Listing != nil
}

// CanSeeServer reports whether a caller may know of a server.
func (r *Routing) CanSeeServer(caller *Caller, server *config.Server) bool {
	return (caller.Server == "" || caller.Server == server.Name) && r.Rules.CanSeeServer(caller.Principal, server)
}

// CanUseResources reports whether a caller may use what a server has besides tools.
func (r *Routing) CanUseResources(caller *Caller, server *config.Server) bool {
	return r.CanSeeServer(caller, server) && r.Rules.CanUseResources(caller.Principal, server)
}

// ServersFor returns the servers that a caller may know of.
func (r *Routing) ServersFor(caller *Caller) []*supervisor.Server {
	return slices.DeleteFunc(slices.Clone(r.Servers), func(s *supervisor.Server) bool { return !r.CanSeeServer(caller, s.Config) })
}

// CheckServer returns an error unless the caller's Server is one that they may know of.
func (r *Routing) CheckServer(caller *Caller) error {
	if server := r.ServerNamed(caller.Server); server == nil || !r.CanSeeServer(caller, server.Config) {
		return fault.New(fault.NotFound, "no server is named %.100q: GET /servers lists them", caller.Server)
	}
	return nil
}

// IsPrivate reports whether what a caller gets may differ from what another does.
func (r *Routing) IsPrivate(caller *Caller) bool {
	return caller.Only != nil || r.Settings.Auth.Enabled() || r.perCaller
}

// View returns what the caller may see.
func (r *Routing) View(caller *Caller) *catalog.Catalog {
	if caller.Only != nil {
		return r.visible(caller).WithOnly(caller.Only)
	}
	return r.visible(caller)
}

// Statuses describes the servers that the caller may know of, counting the tools that they may see.
func (r *Routing) Statuses(caller *Caller) (statuses []supervisor.Status) {
	tools := map[string]int{}
	for _, tool := range r.View(caller).Items(catalog.Tools) {
		tools[tool.Server.Name]++
	}
	for _, server := range r.ServersFor(caller) {
		key := caller.ProcessKey(server)
		status := server.StatusFor(key)
		if r.seesEveryProcess(caller) {
			status = server.Status()
		}
		status.Tools = tools[status.Name]
		if r.CanUseResources(caller, server.Config) { // they name tools that other callers may not know of
			status.Problems = server.Problems(server.Listing(key))
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (r *Routing) seesEveryProcess(caller *Caller) bool {
	return (caller.Principal.Admin || !r.Settings.Auth.Enabled()) && !r.isWithinOrg(caller)
}

func (r *Routing) isWithinOrg(caller *Caller) bool {
	return r.Settings.Tenancy.Enabled && !caller.Principal.InEveryOrg()
}

// known returns all that the caller can name, including what the gates then deny.
func (r *Routing) known(caller *Caller) *catalog.Catalog {
	known := r.catalog
	if r.perCaller {
		known = r.withCallersListings(caller)
	}
	if r.isWithinOrg(caller) {
		known = withinOrg(known, caller.Principal.Org)
	}
	if caller.Server == "" {
		return known
	}
	if r.ServerNamed(caller.Server) == nil {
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

// withCallersListings puts what the caller's processes list in place of the common listings.
func (r *Routing) withCallersListings(caller *Caller) *catalog.Catalog {
	var sources []catalog.Source
	var key string
	for i, server := range r.Servers {
		common := r.catalog.Sources[i].Listing
		if server.ListsAlike(common) {
			continue
		}
		process := caller.ProcessKey(server)
		if process.Owner == "" {
			continue
		}
		private := server.Listing(process)
		if private != nil && (common == nil || private.Digest != common.Digest) {
			if sources == nil {
				sources = slices.Clone(r.catalog.Sources)
			}
			sources[i].Listing = private
			key += server.Config.Name + "\x00" + string(private.Digest[:])
		}
	}
	if key == "" {
		return r.catalog
	}
	return catalog.Derive(r.catalog, perCallerKey(key), func() *catalog.Catalog { return catalog.Build(sources) })
}

// visible narrows what the caller can name to what they may use. The rules run once for each class of
// caller, and classes that see the same share one view, and so its documents.
func (r *Routing) visible(caller *Caller) *catalog.Catalog {
	return r.visibleIn(r.known(caller), caller.Principal)
}

func (r *Routing) visibleIn(known *catalog.Catalog, principal *auth.Principal) *catalog.Catalog {
	return catalog.Derive(known, classKey(r.Rules.Class(principal)), func() *catalog.Catalog {
		var decisions []byte
		note := func(allowed bool) bool {
			decisions = strconv.AppendBool(decisions, allowed)
			return allowed
		}
		open := map[*config.Server]bool{}
		view := known.Filter(func(server *config.Server) bool {
			open[server] = note(r.Rules.CanUseResources(principal, server))
			return note(r.Rules.CanSeeServer(principal, server))
		}, func(kind catalog.Kind, item *catalog.Item) bool {
			if kind != catalog.Tools {
				return open[item.Server]
			}
			return note(r.Rules.Shows(principal, item))
		})
		return catalog.Derive(known, viewKey(sha256.Sum256(decisions)), func() *catalog.Catalog { return view })
	})
}

// unknown is the error for a name that the caller cannot see. It suggests only names that they can.
func (r *Routing) unknown(caller *Caller, kind catalog.Kind, name string) error {
	failure := fault.New(fault.UnknownTool, "unknown tool %.100q", name)
	if kind == catalog.Prompts {
		failure = fault.New(fault.NotFound, "unknown prompt %.100q", name)
	}
	if nearest := r.View(caller).Nearest(kind, name); nearest != nil {
		failure.Detail += "; the nearest: " + strings.Join(nearest, ", ")
	}
	failure.RPC = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: failure.Detail}
	return failure
}

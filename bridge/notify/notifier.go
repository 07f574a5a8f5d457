// Package notify tells callers of the changes that belong to no call: new lists, updated resources and tasks, and servers' states.
package notify

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/exchange"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Notice is an MCP notification, a server's new status, or both.
type Notice struct {
	Server string
	Method string
	Params []byte
	Status *supervisor.Status
}

// audience says whether a notice concerns a watcher.
type audience func(*Watcher) bool

// Notifier gives each change to the watchers who may see it. It is safe for concurrent use.
type Notifier struct {
	directory     *bridge.Directory
	router        *bridge.Router
	tasks         *exchange.Tasks
	log           *slog.Logger
	subscriptions subscriptions

	mu       sync.Mutex
	watchers map[*Watcher]struct{}
	states   map[string]supervisor.State
}

// New makes a notifier with no watchers.
func New(directory *bridge.Directory, router *bridge.Router, tasks *exchange.Tasks, log *slog.Logger) *Notifier {
	return &Notifier{
		directory: directory, router: router, tasks: tasks, log: log,
		subscriptions: subscriptions{byProcess: map[process]map[upstream.Topic]map[*Watcher]bool{}},
		watchers:      map[*Watcher]struct{}{},
		states:        map[string]supervisor.State{},
	}
}

// Watch calls hear, which must not block, with each notice until Close.
func (n *Notifier) Watch(caller bridge.Caller, hear func(Notice)) *Watcher {
	watcher := &Watcher{notifier: n, opener: caller, hear: hear, subscribed: map[subscription]bool{}}
	watcher.Follow(caller.Header)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.watchers[watcher] = struct{}{}
	return watcher
}

func (n *Notifier) forget(watcher *Watcher) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.watchers, watcher)
}

// Topics returns what callers have subscribed to on a server's process.
func (n *Notifier) Topics(server, processKey string) map[upstream.Topic]bool {
	return n.subscriptions.topics(process{server, processKey})
}

// Rerouted follows a change of the settings or of the registry, either of which may change what anyone sees.
func (n *Notifier) Rerouted(before, after *bridge.Routing) {
	for _, server := range before.Servers {
		if slices.Contains(after.Servers, server) {
			n.tell(Notice{Server: server.Config.Name, Method: mcp.ToolsChanged}, seeOtherTools(before, after, server.Config.Name))
		} else {
			n.ListsChanged(server, "", []catalog.Kind{catalog.Tools, catalog.Prompts, catalog.Resources})
		}
	}
	n.tell(Notice{Server: config.RegistryServer, Method: mcp.ToolsChanged}, seeOtherTools(before, after, config.RegistryServer))
}

// ListsChanged follows new lists of one process, or with an empty key of the server as a whole.
func (n *Notifier) ListsChanged(server *supervisor.Server, processKey string, kinds []catalog.Kind) {
	announced := map[string]bool{}
	for _, kind := range kinds {
		method := "notifications/" + kind.Capability() + "/list_changed"
		if announced[method] {
			continue
		}
		announced[method] = true
		n.tellOf(server, Notice{Method: method}, func(w *Watcher) bool {
			return w.uses(server, processKey) && (kind == catalog.Tools || n.directory.Routing().CanUseResources(w.caller(), server.Config))
		})
	}
}

// StateChanged tells of a server's state, if that is news. It says nothing of any user's process.
func (n *Notifier) StateChanged(server *supervisor.Server) {
	status := server.StatusFor(launch.Key{})
	n.mu.Lock()
	before := n.states[status.Name]
	n.states[status.Name] = status.State
	n.mu.Unlock()
	// With a process for each owner, the step between idle and ready says only that one has listed.
	hasOnlyListed := server.PerOwner() && before.Usable() && status.State.Usable()
	if status.State != before && !hasOnlyListed {
		n.tellOf(server, Notice{Status: &status}, func(*Watcher) bool { return true })
	}
}

// OwnStateChanged tells the owner of a process that it has begun or ceased to fail.
func (n *Notifier) OwnStateChanged(server *supervisor.Server, owner string, status supervisor.Status) {
	n.tellOf(server, Notice{Status: &status}, func(w *Watcher) bool { return w.uses(server, owner) })
}

// Lost tells the owner of a process that it is gone, with all that it held in memory.
func (n *Notifier) Lost(server *supervisor.Server, owner string, status supervisor.Status) {
	params := rawjson.Build(rawjson.Text("level", "warning"), rawjson.Text("logger", "mcp-bridge"),
		rawjson.Text("data", "server "+server.Config.Name+": "+status.LastExit))
	notice := Notice{Method: mcp.LogMessage, Params: params, Status: &status}
	n.tellOf(server, notice, func(w *Watcher) bool { return w.uses(server, owner) })
}

// Notified passes on a server's notification that belongs to no call and is about no list.
func (n *Notifier) Notified(server *supervisor.Server, from *instance.Instance, method string, raw []byte) {
	params := rawjson.Split(raw)
	if meta := params.Get("_meta"); meta != nil {
		params = params.With("_meta", rawjson.Split(meta).Without(mcp.MetaSubscription).Bytes())
	}
	notice := Notice{Server: server.Config.Name, Method: method, Params: params.Bytes()}
	task := n.tasks.At(from, params.Text("taskId"))
	if task != nil {
		notice.Params = task.Expose(notice.Params)
	}
	switch {
	case method == mcp.ResourceUpdated:
		topic := upstream.Topic{Filter: upstream.ResourceFilter, ID: params.Text("uri")}
		for watcher := range n.subscriptions.subscribers(processOf(from), topic) {
			if n.directory.Routing().CanUseResources(watcher.caller(), server.Config) {
				watcher.hear(notice)
			}
		}
	case method == mcp.TaskChanged && task != nil:
		subscribers := n.subscriptions.subscribers(processOf(from), upstream.Topic{Filter: upstream.TaskFilter, ID: task.UpstreamID})
		n.tellOf(server, notice, func(w *Watcher) bool { return subscribers[w] && w.caller().Principal.Owner() == task.Owner })
	case method == mcp.TaskStatus && task != nil:
		n.tellOf(server, notice, func(w *Watcher) bool {
			return task.Conversation != "" && w.caller().Conversation() == task.Conversation
		})
	case from.Plan.Key.Owner != "", method == mcp.ElicitationDone: // a session passes the latter on only if it was given that elicitation
		n.tellOf(server, notice, func(w *Watcher) bool { return w.uses(server, from.Plan.Key.Owner) })
	default:
		n.log.Debug("dropped a notification that could be any caller's", "server", notice.Server, "method", method)
	}
}

// tellOf is tell for those who may know of a server.
func (n *Notifier) tellOf(server *supervisor.Server, notice Notice, concerns audience) {
	notice.Server = server.Config.Name
	n.tell(notice, func(w *Watcher) bool {
		return n.directory.Routing().CanSeeServer(w.caller(), server.Config) && concerns(w)
	})
}

func (n *Notifier) tell(notice Notice, concerns audience) {
	n.mu.Lock()
	watchers := slices.Collect(maps.Keys(n.watchers))
	n.mu.Unlock()
	for _, watcher := range watchers {
		if concerns(watcher) {
			watcher.hear(notice)
		}
	}
}

// seeOtherTools are the watchers to whom a server's tools look different than before.
func seeOtherTools(before, after *bridge.Routing, server string) audience {
	type views struct{ before, after *catalog.Catalog }
	differ := map[views]bool{}
	same := func(a, b *catalog.Item) bool { return a.Name == b.Name && bytes.Equal(a.Raw, b.Raw) }
	return func(w *Watcher) bool {
		caller := *w.caller()
		caller.Only = nil // callers then share their views, which are compared once
		pair := views{before.View(&caller), after.View(&caller)}
		if _, compared := differ[pair]; !compared {
			differ[pair] = !slices.EqualFunc(pair.before.Of(server).Items(catalog.Tools), pair.after.Of(server).Items(catalog.Tools), same)
		}
		return differ[pair]
	}
}

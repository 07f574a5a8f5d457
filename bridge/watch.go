package bridge

import (
	"maps"
	"slices"
	"sync"

	"mcpbridge/bridge/supervisor"
)

// Notice is a change that belongs to no call: an MCP notification, or with no Method a server's new status.
type Notice struct {
	Server string
	Method string
	Params []byte
	Status *supervisor.Status
}

// Watcher hears the notices that its caller may see.
type Watcher struct {
	gateway *Gateway
	caller  Caller
	hear    func(Notice)
}

type watchers struct {
	mu     sync.Mutex
	all    map[*Watcher]struct{}
	states map[string]supervisor.State
}

func (w *watchers) init() {
	w.all, w.states = map[*Watcher]struct{}{}, map[string]supervisor.State{}
}

func (w *watchers) stateIsNew(server string, state supervisor.State) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.states[server]
	w.states[server] = state
	return state != before
}

// Watch calls hear, which must not block, with each notice until Close.
func (g *Gateway) Watch(caller Caller, hear func(Notice)) *Watcher {
	watcher := &Watcher{gateway: g, caller: caller, hear: hear}
	g.watchers.mu.Lock()
	defer g.watchers.mu.Unlock()
	g.watchers.all[watcher] = struct{}{}
	return watcher
}

// Close ends the watch, and the processes that served only its session or connection.
func (w *Watcher) Close() {
	g := w.gateway
	g.watchers.mu.Lock()
	delete(g.watchers.all, w)
	g.watchers.mu.Unlock()
	if w.caller.Session != "" {
		for _, server := range g.state.Load().servers {
			server.Dismiss(w.caller.Session)
		}
	}
}

// broadcast tells those who may reach a server. What an owner's process says goes to that owner alone.
func (g *Gateway) broadcast(server *supervisor.Server, owner string, notice Notice) {
	g.watchers.mu.Lock()
	all := slices.Collect(maps.Keys(g.watchers.all))
	g.watchers.mu.Unlock()
	for _, watcher := range all {
		if g.reaches(&watcher.caller, server.Config) && (owner == "" || ownerOf(server, &watcher.caller) == owner) {
			watcher.hear(notice)
		}
	}
}

// ownerOf names the caller's own process of a server, or is empty if it has none.
func ownerOf(server *supervisor.Server, caller *Caller) string {
	if !server.OnDemand() {
		return ""
	}
	owner, _ := server.Owner(caller.tenant()) // a caller who lacks a header has no process
	return owner
}

package prestart

import (
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
)

// writer is the instance.WriteWatcher of one instance. It tells the Reserve, and then the next watcher.
type writer struct {
	reserve *Reserve
	server  *config.Server
	plan    *launch.Plan
	next    instance.WriteWatcher
}

// Watch adds the reserve to those who hear of an instance's writes. server is the settings that the plan was made from.
func (r *Reserve) Watch(server *config.Server, plan *launch.Plan, next instance.WriteWatcher) instance.WriteWatcher {
	if !server.ManyUsers {
		return next
	}
	return &writer{reserve: r, server: server, plan: plan, next: next}
}

func (w *writer) BeginWrite() {
	w.reserve.beginWrite(w)
	w.next.BeginWrite()
}

func (w *writer) EndWrite() {
	w.reserve.endWrite(w)
	w.next.EndWrite()
}

// outdates reports whether an early process could have read what the writer changes.
// Under other values or other settings, Files differs although the files may not.
func (w *writer) outdates(early *reserved) bool {
	if w.plan.Files == early.plan.Files {
		return true
	}
	return w.server.Name == early.plan.Server.Name && (w.plan.User == early.plan.User || w.server != early.starter.server)
}

func (r *Reserve) beginWrite(w *writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writing[w]++
	for _, held := range r.held {
		if w.outdates(held) {
			held.end()
		}
	}
}

func (r *Reserve) endWrite(w *writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writing[w]--
	if r.writing[w] == 0 {
		delete(r.writing, w)
	}
}

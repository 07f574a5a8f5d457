package bridge

import (
	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/upstream"
)

// observer is the Gateway as the supervisor sees it.
type observer struct{ g *Gateway }

func (o observer) Listed(server *supervisor.Server, owner string, changed []catalog.Kind) {
	if owner == "" {
		o.g.rebuild()
	}
	o.g.announceLists(server, owner, changed)
}

func (o observer) StateChanged(server *supervisor.Server) {
	if status := server.Status(); o.g.watchers.stateIsNew(status.Name, status.State) {
		o.g.broadcast(server, "", Notice{Server: status.Name, Status: &status})
	}
}

func (o observer) Notified(from *supervisor.Instance, method string, _ []byte) {
	o.g.log.Debug("dropped a notification", "server", from.Server().Config.Name, "method", method)
}

func (observer) Topics(string, string) map[upstream.Topic]bool { return nil }

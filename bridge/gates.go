package bridge

import (
	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/fault"
)

type viewKey struct{}

// reaches reports whether a caller may use a server at all.
func (*Gateway) reaches(caller *Caller, server *config.Server) bool {
	return caller.Server == "" || caller.Server == server.Name
}

// permit runs the gates that depend only on who calls what. Lists use it too, so they show no tool that it denies.
func (*Gateway) permit(tool *catalog.Item) error {
	if tool.Server.Exposes(tool.Own) {
		return nil
	}
	denial := fault.New(fault.Denied, "tool %q is turned off by the allow and deny lists of server %q", tool.Name, tool.Server.Name)
	denial.Rule = "server"
	return denial
}

// visible narrows a catalogue to what the caller may use.
func (g *Gateway) visible(caller *Caller, known *catalog.Catalog) *catalog.Catalog {
	return catalog.Derive(known, viewKey{}, func() *catalog.Catalog {
		return known.Filter(
			func(server *config.Server) bool { return g.reaches(caller, server) },
			func(kind catalog.Kind, item *catalog.Item) bool {
				return kind != catalog.Tools || g.permit(item) == nil
			},
		)
	})
}

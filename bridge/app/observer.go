package app

import (
	"slices"

	"mcpbridge/bridge/notify"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
)

// observer is the bridge as the supervisor sees it.
type observer struct {
	*notify.Notifier
	app *App
}

func (o observer) Listed(server *supervisor.Server, key launch.Key, changed []catalog.Kind) {
	if key.Owner == "" {
		o.app.Directory.Refresh()
	}
	o.ListsChanged(server, key.Owner, changed)
	if !o.app.Directory.Routing().Rules.Scans() || !slices.Contains(changed, catalog.Tools) {
		return
	}
	for _, tool := range server.Listing(key).Items(catalog.Tools) {
		if finding := tool.Suspicion(); finding != nil {
			o.app.Log.Warn("the scan suspects a tool",
				"server", server.Config.Name, "tool", tool.UpstreamName, "rule", finding.Rule, "found", finding.What)
		}
	}
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
)

// announceWithin is how long the table of servers waits for the slowest.
const announceWithin = 10 * time.Second

// announce tells a person where the bridge is, and then how its servers came up.
func announce(ctx context.Context, url string, directory *bridge.Directory, log logger) {
	settings := directory.Settings()
	public := cmp.Or(settings.PublicURL, url)
	// With JSON logs every line of stderr must be JSON. Each server logs its own start.
	if settings.Log.Format == "json" {
		var shared []string
		for _, server := range settings.Servers {
			if server.Scope == config.ScopeShared && !server.Disabled {
				shared = append(shared, server.Name)
			}
		}
		log.Info("MCP Bridge is at "+url, "url", url, "docs", public+"/docs", "shared", shared)
		return
	}
	fmt.Fprintf(os.Stderr, "MCP Bridge is at %s\n  API docs  %s/docs\n  MCP       %[2]s/mcp\n"+
		"  Functions %[2]s/functions (for Open WebUI and models)\n",
		url, public)

	waiting, cancel := context.WithTimeout(ctx, announceWithin)
	defer cancel()
	directory.AwaitSettled(waiting)
	if ctx.Err() != nil {
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	routing := directory.Routing()
	var reaches string
	for _, server := range routing.Statuses(&bridge.Caller{Principal: auth.Local()}) {
		entry := routing.ServerNamed(server.Name).Config
		_, _ = fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", printable(server.Name), server.State, plural(server.Tools, "tool"),
			sharing(entry), printable(server.ExplainedExit()))
		if entry.Command != "" && !entry.Disabled && (entry.ManyUsers || entry.Sandbox != nil) {
			reaches += fmt.Sprintf("  %s reaches %s\n", printable(server.Name), describeReach(entry))
		}
	}
	_ = table.Flush()
	fmt.Fprint(os.Stderr, "Servers:\n"+text.String()+reaches)
}

func sharing(server *config.Server) string {
	if server.Scope == config.ScopeShared {
		return "shared by all callers"
	}
	return "one process for each " + string(server.Scope)
}

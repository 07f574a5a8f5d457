// Package lists reads what a server offers, knows when that is stale, and remembers it from one run of the bridge to the next.
package lists

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// sideListWithin keeps a server that never lists its prompts or resources from holding back its tools.
const sideListWithin = 5 * time.Second

// AllKinds are a server's four lists.
func AllKinds() []catalog.Kind {
	return []catalog.Kind{catalog.Tools, catalog.Prompts, catalog.Resources, catalog.Templates}
}

// Reader reads the lists of one process.
type Reader struct {
	Conn *upstream.Conn
	Plan *launch.Plan
	Log  *slog.Logger
}

// read returns the listing with the given kinds read anew. Only the tools must succeed.
func (r Reader) read(ctx context.Context, listing *catalog.Listing, kinds []catalog.Kind) (*catalog.Listing, error) {
	for _, kind := range kinds {
		items, err := r.list(ctx, kind)
		switch {
		case err == nil:
			if kind == catalog.Tools && r.Plan.Server.URL != "" && r.Conn.Server.Stateless() {
				items = slices.DeleteFunc(items, r.hasInvalidHeaders)
			}
			listing = listing.With(kind, items)
		case kind == catalog.Tools && r.Conn.Server.Has("tools"), r.Conn.Ended():
			return nil, fmt.Errorf("listing %s: %w", kind.Field(), err)
		default:
			r.Log.Warn("server did not list its "+kind.Field(), "error", r.Plan.Redact(err.Error()))
		}
	}
	return listing, nil
}

// hasInvalidHeaders finds the tools that the specification tells an HTTP client to leave out.
func (r Reader) hasInvalidHeaders(tool []byte) bool {
	_, err := mcp.HeaderParams(rawjson.Get(tool, "inputSchema"))
	if err != nil {
		r.Log.Warn("left a tool out", "tool", rawjson.String(rawjson.Get(tool, "name")), "error", err)
	}
	return err != nil
}

func (r Reader) list(ctx context.Context, kind catalog.Kind) ([][]byte, error) {
	declared := r.Conn.Server.Has(kind.Capability())
	if !declared && kind != catalog.Tools { // small servers often have tools that they forget to declare
		return nil, nil
	}
	if !declared || kind != catalog.Tools {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, sideListWithin)
		defer cancel()
	}
	return upstream.List(ctx, r.Conn, kind.Method(), kind.Field())
}

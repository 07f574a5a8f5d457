package supervisor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/upstream"
)

// sideListWithin keeps a server that never lists its prompts or resources from holding back its tools.
const sideListWithin = 5 * time.Second

func allKinds() []catalog.Kind {
	return []catalog.Kind{catalog.Tools, catalog.Prompts, catalog.Resources, catalog.Templates}
}

func (i *Instance) readFirstListing(ctx context.Context, conn *upstream.Conn) (*catalog.Listing, error) {
	peer := conn.Server
	listing := &catalog.Listing{Revision: peer.Revision, Capabilities: peer.Capabilities, Info: peer.Info, Instructions: peer.Instructions}
	i.takeStale()
	listing, err := i.read(ctx, conn, listing, allKinds())
	if err != nil {
		return nil, err
	}
	// Some servers add tools just after the handshake. Callers should not see the list from before.
	return i.read(ctx, conn, listing, i.takeStale())
}

// read returns the listing with the given kinds read anew. Only the tools must succeed.
func (i *Instance) read(ctx context.Context, conn *upstream.Conn, listing *catalog.Listing, kinds []catalog.Kind) (*catalog.Listing, error) {
	for _, kind := range kinds {
		items, err := list(ctx, conn, kind)
		switch {
		case err == nil:
			listing = listing.With(kind, items)
		case kind == catalog.Tools && conn.Server.Has("tools"), conn.Ended():
			return nil, fmt.Errorf("listing %s: %w", kind.Field(), err)
		default:
			i.server.log.Warn("server did not list its "+kind.Field(), "error", i.redact(err.Error()))
		}
	}
	return listing, nil
}

func list(ctx context.Context, conn *upstream.Conn, kind catalog.Kind) ([][]byte, error) {
	method, capability := mcp.ListTools, "tools"
	switch kind {
	case catalog.Prompts:
		method, capability = mcp.ListPrompts, "prompts"
	case catalog.Resources:
		method, capability = mcp.ListResources, "resources"
	case catalog.Templates:
		method, capability = mcp.ListTemplates, "resources"
	}
	declared := conn.Server.Has(capability)
	if !declared && kind != catalog.Tools { // small servers often have tools that they forget to declare
		return nil, nil
	}
	if !declared || kind != catalog.Tools {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, sideListWithin)
		defer cancel()
	}
	return conn.List(ctx, method, kind.Field())
}

// publish makes a listing current. Kinds that the server announced count as changed even if they are the same.
func (i *Instance) publish(listing *catalog.Listing, announced []catalog.Kind) {
	s := i.server
	previous := s.Listing(i.owner)
	s.mu.Lock()
	i.listing = listing
	if i.owner == "" {
		s.listing.Store(listing)
	}
	s.mu.Unlock()
	changed := slices.DeleteFunc(allKinds(), func(kind catalog.Kind) bool {
		return !listing.Differs(previous, kind) && !slices.Contains(announced, kind)
	})
	s.supervisor.observer.Listed(s, i.owner, changed)
}

// dropInheritedListing withdraws the tools of the server that this one replaced, once it has failed to start.
func (i *Instance) dropInheritedListing() {
	s := i.server
	if i.owner == "" && !s.IsSettled() && s.listing.Swap(nil) != nil {
		s.supervisor.observer.Listed(s, "", allKinds())
	}
}

package bridge

import (
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
)

// Route is where a call goes. It is fixed once resolved, and a retry resolves a new one.
type Route struct {
	// Routing holds the settings and rules that were in force then.
	*Routing
	Backend Backend
	// Server is nil for a tool that has no process.
	Server *supervisor.Server
	// Item is the tool or prompt that runs, and is nil for any other request.
	Item *catalog.Item

	// tool is the tool that the caller named. It differs from Item where a registry gives a server's tool another name.
	tool *catalog.Item
	// listed says that the caller's list shows what they named.
	listed bool
	// startsWork is false for a request that only asks after work, or brings it an answer.
	startsWork bool
	// hiddenBy names the gate that made the route seem not to exist. Only the ledger learns it.
	hiddenBy string
}

// Tool is the tool that the caller named, or nil if the call is not a tool call.
func (r Route) Tool() *catalog.Item { return r.tool }

// Aliased is the server's tool that Tool stands for, or nil if it stands for no other.
func (r Route) Aliased() *catalog.Item {
	if r.tool == nil || r.tool == r.Item {
		return nil
	}
	return r.Item
}

// IsCurrent reports whether a process still offers the tool that the gates have judged.
// One that has started since may define it otherwise, and the call must then be resolved again.
func (r Route) IsCurrent(process *instance.Instance) bool {
	listing := r.Server.Lists.Listing()
	if process.Plan.Key.Owner != "" {
		listing = process.Listing()
	}
	return r.tool == nil || listing.Offers(catalog.Tools, r.Item.Definition)
}

// Resumes reports whether the call only brings an answer to one that has passed the gates and is still running.
func (r Route) Resumes() bool { return !r.startsWork }

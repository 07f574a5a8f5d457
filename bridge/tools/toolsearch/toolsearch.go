// Package toolsearch has the two tools that stand in for a long list: one finds tools, and the other calls them.
package toolsearch

import (
	"slices"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// The tools' names, and their definitions as MCP has them.
const (
	Search = "search_tools"
	Call   = "call_tool"

	SearchDefinition = `{"name":"` + Search + `","description":"Find tools by what they do. Many more tools exist than are ` +
		`listed: search before concluding that something cannot be done. Gives up to 8 tools with their input schemas, to use ` +
		`with call_tool.","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["query"],` +
		`"properties":{"query":{"type":"string","description":"A few keywords, such as: create github issue"}}}}`
	CallDefinition = `{"name":"` + Call + `","description":"Call a tool that search_tools has found.",` +
		`"inputSchema":{"type":"object","required":["name"],"properties":{"name":{"type":"string","description":"The tool's name"},` +
		`"arguments":{"type":"object","description":"Arguments that fit the tool's input schema"}}}}`
)

const maxFound = 8

// Applies reports whether a caller gets the two tools in place of the list.
func Applies(settings *config.Settings, caller *bridge.Caller) bool {
	return settings.ToolSearch.Enabled && caller.Server == ""
}

// Visible are those of some tools that are listed beside the two.
func Visible(settings *config.Settings, tools []*catalog.Item) (visible []*catalog.Item) {
	for _, tool := range tools {
		if tool.Name != Search && tool.Name != Call && slices.ContainsFunc(settings.ToolSearch.AlwaysVisible, tool.Matches) {
			visible = append(visible, tool)
		}
	}
	return visible
}

// Find answers the arguments of a call of Search.
func Find(view *catalog.Catalog, arguments []byte) ([]*catalog.Item, error) {
	query := rawjson.String(rawjson.Get(arguments, "query"))
	if query == "" {
		return nil, fault.New(fault.InvalidArguments, "search_tools needs a query: a few keywords")
	}
	return view.Search(query, maxFound), nil
}

// Unwrap gives the call that a call of Call names.
func Unwrap(wrapper []byte) (name string, arguments []byte, _ error) {
	fields := rawjson.Split(wrapper)
	if fields.Text("name") == "" || len(fields.Without("name", "arguments")) > 0 {
		return "", nil, fault.New(fault.InvalidArguments, `call_tool takes {"name": TOOL, "arguments": {...}}`)
	}
	return fields.Text("name"), fields.Get("arguments"), nil
}

// RefuseHidden keeps Call from reaching a tool that no model is shown.
func RefuseHidden(tool *catalog.Item) error {
	if tool.App.HiddenFromModel {
		return fault.New(fault.Denied, "tool %q is only for its server's views", tool.Name)
	}
	return nil
}

package load

import (
	"cmp"
	"slices"
	"strings"

	"mcpbridge/bridge/config/document"
	"mcpbridge/bridge/config/importers"
)

const maxUnreadShown = 40

// listPaths are where programs keep their servers. VS Code writes mcp.servers both nested and as one key.
var listPaths = []string{"mcpServers", "servers", "mcp.servers", "context_servers", "mcp_servers", "extensions"}

func (l *loader) addServersOf(f *file) error {
	f.inputs = inputDefaults(f.root.Get("inputs"), f.root.Get("mcp").Get("inputs"), f.root.Get("mcp.inputs"))
	if f.foreign {
		importers.MergeProject(f.root)
	}
	before := len(l.Servers)
	var err error
	if members := f.root.Members(); f.foreign && !slices.ContainsFunc(members, isNoServer) { // a .mcp.json needs no wrapper
		err = l.addList(f, f.root, "")
	} else {
		err = l.addLists(f, f.root, "")
	}
	if err != nil {
		return err
	}
	if len(l.Servers) == before && f.foreign {
		l.WithoutServers = append(l.WithoutServers, f.name)
		l.notef("%s: no servers found; they stand under one of %s", f.name, strings.Join(listPaths, ", "))
	}
	if unread := f.unread; len(unread) > 0 {
		// Keys within servers say more than an editor's many others.
		slices.SortStableFunc(unread, func(a, b string) int { return strings.Count(b, ".") - strings.Count(a, ".") })
		if len(unread) > maxUnreadShown {
			unread = append(unread[:maxUnreadShown], "and more")
		}
		l.notef("%s: keys left unread: %s", f.name, strings.Join(unread, ", "))
	}
	return nil
}

func (l *loader) addLists(f *file, parent *document.Node, section string) (err error) {
	for _, child := range parent.Children {
		switch path := document.Join(section, child.Key); {
		// Gemini CLI has other things under the key of Goose's list.
		case slices.Contains(listPaths, path) && (path != "extensions" || slices.ContainsFunc(child.Members(), isServer)):
			err = l.addList(f, child, path)
		case !f.foreign, path == "inputs", path == "mcp.inputs", importers.IsFileLimit(path):
		case path == "mcp" && child.Kind == document.Object:
			err = l.addLists(f, child, path)
		case section == "mcp" && isServer(child): // opencode
			err = l.addEntry(f, child, path)
		default:
			f.unread = append(f.unread, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) addList(f *file, servers *document.Node, path string) error {
	if servers.Is(document.List) && f.foreign { // Continue's servers have their names inside
		for _, server := range servers.Children {
			server.Key = cmp.Or(server.Take("name").Value(), server.Get("uses").Value())
		}
	} else if d := (decoder{expander: expander{file: f}}); servers.Kind != document.Object && servers.Kind != document.Null {
		return d.errorf(servers, path, "needs a map from each server's name to its settings, but has %s", servers.Kind)
	}
	for _, n := range servers.Children {
		if err := l.addEntry(f, n, document.Join(path, n.Key)); err != nil {
			return err
		}
	}
	return nil
}

// isServer reports whether a value says how to reach one, in any program's keys.
func isServer(n *document.Node) bool {
	return slices.ContainsFunc(strings.Fields("command cmd url uri httpUrl serverUrl wasm"), func(key string) bool {
		return n.Get(key) != nil && n.Get(key).Kind != document.Null
	})
}

func isNoServer(n *document.Node) bool {
	return !isServer(n) && n.Key != "$schema" || slices.Contains(listPaths, n.Key)
}

func inputDefaults(lists ...*document.Node) map[string]string {
	defaults := map[string]string{}
	for _, inputs := range lists {
		if inputs == nil {
			continue
		}
		for _, input := range inputs.Children {
			if id, value := input.Get("id"), input.Get("default"); id != nil && value != nil && value.Kind == document.Scalar {
				defaults[id.Text] = value.Text
			}
		}
	}
	return defaults
}

package config

import (
	"slices"
	"strings"
)

const maxUnreadShown = 40

// listPaths are where programs keep their servers. VS Code writes mcp.servers both nested and as one key.
var listPaths = []string{"mcpServers", "servers", "mcp.servers", "context_servers", "mcp_servers"}

func (l *loader) addServersOf(f *file) error {
	f.inputs = inputDefaults(f.root.get("inputs"), f.root.get("mcp").get("inputs"), f.root.get("mcp.inputs"))
	found, err := l.addLists(f, f.root, "")
	if err != nil {
		return err
	}
	if !found && f.foreign {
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

func (l *loader) addLists(f *file, parent *node, section string) (found bool, err error) {
	for _, child := range parent.children {
		switch path := join(section, child.key); {
		case slices.Contains(listPaths, path):
			found, err = true, l.addList(f, child, path)
		case !f.foreign, path == "inputs", path == "mcp.inputs":
		case path == "mcp" && child.kind == object:
			var inner bool
			inner, err = l.addLists(f, child, path)
			found = found || inner
		default:
			f.unread = append(f.unread, path)
		}
		if err != nil {
			return false, err
		}
	}
	return found, nil
}

func (l *loader) addList(f *file, servers *node, path string) error {
	if d := (decoder{expander: expander{file: f}}); servers.kind != object && servers.kind != null {
		return d.errorf(servers, path, "needs a map from each server's name to its settings, but has %s", servers.kind)
	}
	for _, n := range servers.children {
		if err := l.addEntry(f, n, join(path, n.key)); err != nil {
			return err
		}
	}
	return nil
}

func inputDefaults(lists ...*node) map[string]string {
	defaults := map[string]string{}
	for _, inputs := range lists {
		if inputs == nil {
			continue
		}
		for _, input := range inputs.children {
			if id, value := input.get("id"), input.get("default"); id != nil && value != nil && value.kind == scalar {
				defaults[id.text] = value.text
			}
		}
	}
	return defaults
}

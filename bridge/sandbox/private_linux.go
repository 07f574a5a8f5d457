package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

// private is a file or folder of the bridge's that no server may reach.
type private struct {
	what, path string
	// links lead to path. A server that could replace one would choose what the bridge reads.
	links []string
	// readable is for what must only not be changed.
	readable bool
}

func privatePaths(settings *config.Settings) (all []private) {
	add := func(what string, readable bool, paths ...string) {
		for _, path := range paths {
			if path != "" {
				target, links := follow(absolute(path))
				all = append(all, private{what: what, path: target, links: links, readable: readable})
			}
		}
	}
	add("pins", false, settings.Pins)
	add("settings", false, settings.Files...)
	add("state folder", false, settings.StateDir)
	add("ledger", false, settings.Audit.Path)
	add("TLS key", false, settings.TLS.Key)
	add("process", false, "/proc/self")
	self, _ := os.Executable()
	add("program", true, self)
	add("TLS certificate", true, settings.TLS.Cert)
	return all
}

// reachedBy reports whether a grant of a resolved path would expose p.
func (p private) reachedBy(grant string, write bool) bool {
	if p.readable && !write {
		return false
	}
	return holds(grant, p.path) || holds(p.path, grant) || write && anyHeld([]string{grant}, p.links...)
}

// without gives paths that together cover a resolved path, except for what is private in it.
// Landlock cannot deny, so a folder that holds something private is replaced by its other entries.
func without(path string, hidden []private) (paths []string) {
	hidden = slices.DeleteFunc(slices.Clone(hidden), func(p private) bool { return !p.reachedBy(path, false) })
	if len(hidden) == 0 {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		// The prefix takes in rotated ledgers and editors' backups. A link is judged by where it leads.
		if entry.Type()&os.ModeSymlink == 0 && !slices.ContainsFunc(hidden, func(p private) bool { return strings.HasPrefix(child, p.path) }) {
			paths = append(paths, without(child, hidden)...)
		}
	}
	return paths
}

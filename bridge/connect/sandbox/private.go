package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"mcpbridge/bridge/config"
)

// private is a file or folder of the bridge's that no server may reach.
type private struct {
	location
	what string
	// links lead to path. A server that could replace one would choose what the bridge reads.
	links []string
	// readable is for what must only not be changed.
	readable bool
	// isFolder is set for one that may have yet to be made.
	isFolder bool
}

// Private is what grants must keep clear of, for commands and modules alike.
type Private struct {
	paths []private
	// own are the server's ${userDir} and ${serverDir}, which may be granted although they lie among the private ones.
	own []string
}

// PrivatePaths lists what is kept from a server.
func PrivatePaths(settings *config.Settings, server *config.Server) (all Private) {
	all.own = ownFolders(server)
	all.add("pins", false, settings.Pins)
	all.add("settings", false, settings.Files...)
	all.addFolder("state folder", settings.StateDir)
	all.addFolder("users' folders", settings.UsersDir)
	all.add("ledger", false, settings.Audit.Path)
	all.add("TLS key", false, settings.TLS.Key)
	if runtime.GOOS == "linux" {
		all.add("process", false, "/proc/self")
		if server.Wasm != "" {
			all.add("process", false, "/proc") // a module runs as the bridge, and each thread has a folder here
		}
	}
	if box := server.Sandbox; box != nil {
		all.add("sandbox.denyRead", false, box.DenyRead...)
		all.add("sandbox.denyWrite", true, box.DenyWrite...)
	}
	self, _ := os.Executable()
	all.add("program", true, self)
	all.add("TLS certificate", true, settings.TLS.Cert)
	for i := range settings.Servers {
		all.add("module", true, settings.Servers[i].Wasm)
	}
	return all
}

func (all *Private) add(what string, readable bool, paths ...string) {
	all.paths = slices.Clip(all.paths) // a copy of a Private grows apart from it
	for _, path := range paths {
		if path != "" {
			target, links := follow(absolute(path))
			all.paths = append(all.paths, private{location: locate(target), what: what, links: links, readable: readable})
		}
	}
}

func (all *Private) addFolder(what, path string) {
	if path != "" {
		all.add(what, false, path)
		all.paths[len(all.paths)-1].isFolder = true
	}
}

func ownFolders(server *config.Server) []string {
	return slices.DeleteFunc([]string{server.UserDir, server.ServerDir}, func(folder string) bool { return folder == "" })
}

// Refuse gives an error if a grant would expose something private.
func (all Private) Refuse(grant string, write bool) error {
	path, _ := follow(absolute(grant))
	for _, own := range all.own {
		if inside, err := filepath.Rel(own, grant); err != nil || !filepath.IsLocal(inside) {
			continue
		}
		// The server may have put a link there, to be granted what it points at.
		if folder, _ := follow(own); !holds(folder, path) {
			return errors.New("a grant inside ${userDir} or ${serverDir} is a link that leads out of it: remove the link")
		}
		return nil
	}
	for _, p := range all.paths {
		if p.reachedBy(locate(path), write) {
			return fmt.Errorf("%s would expose the bridge's %s (%s); grant a narrower path, or keep the two apart", grant, p.what, p.path)
		}
	}
	return nil
}

// reachedBy reports whether a grant of a resolved path would expose p.
func (p private) reachedBy(grant location, write bool) bool {
	if p.readable && !write {
		return false
	}
	return grant.holds(p.location) || p.holds(grant) || write && anyHeld([]string{grant.path}, p.links...)
}

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mcpbridge/bridge/config"
)

const (
	// moreSystemPaths are patterns for what shells, git, browsers and runtimes read. All of /etc would hold services' secrets.
	moreSystemPaths = `/etc/gitconfig /etc/gitattributes /etc/profile /etc/bash.bashrc /etc/zsh /etc/shells /etc/inputrc /etc/terminfo
		/etc/hostname /etc/machine-id /etc/*-release /etc/debian_version /etc/locale.* /etc/magic* /etc/papersize /etc/xdg
		/etc/chromium* /etc/opt/chrome /etc/firefox* /etc/java* /etc/python* /etc/perl /etc/php /etc/ImageMagick* /etc/matplotlibrc
		/etc/ssh/ssh_config* /etc/ssh/ssh_known_hosts /opt/google /opt/microsoft /var/cache/fontconfig
		/proc/sys /proc/filesystems /sys/fs/cgroup /sys/devices /sys/bus /sys/class`
	// systemCode is never written, even by a root server that names a path in it.
	systemCode = `/bin /sbin /lib /lib32 /lib64 /boot /etc /sys /usr/bin /usr/sbin /usr/lib /usr/libexec /usr/share
		/usr/local/bin /usr/local/sbin /usr/local/lib`
)

var defaultSystemPaths = sync.OnceValue(func() []string {
	var system installation
	system.add(strings.Fields(systemPaths)...)
	for pattern := range strings.FieldsSeq(moreSystemPaths) {
		matches, _ := filepath.Glob(pattern) // the patterns are valid
		system.add(matches...)
	}
	return system.paths
})

// planByDefault gives a server its own folders, its installation, the system's files and the paths that its entry names.
// A server that needs nothing in the folder of the settings starts in its home.
func planByDefault(cmd *exec.Cmd, server *config.Server, settings *config.Settings) policy {
	p := policy{FilesOnly: true, List: []string{"/proc"}}
	for _, own := range ownFolders(server) {
		folder, _ := follow(own)
		p.Write = append(p.Write, folder)
	}
	reach := withoutPlantedLinks(ReachOf(server), settings)
	code := installation{env: cmd.Env, dir: cmd.Dir, writable: slices.Clone(p.Write)}
	code.addCommand(cmd.Path, cmd.Args[1:])
	usesCwd := code.addProject(cmd.Path, cmd.Args[1:], reach.Read)
	if !reach.NeedsCwd && !usesCwd {
		cmd.Dir = server.ServerDir
	}
	system := installation{paths: slices.Clone(defaultSystemPaths())}
	system.add("/etc/resolv.conf", "/etc/localtime") // these are links that change
	system.add(certificateFiles(server.Environ())...)

	hidden := hiddenByDefault(settings, server)
	for _, path := range slices.Concat(code.paths, system.paths) {
		p.Read = append(p.Read, without(path, hidden, false)...)
	}
	for _, folder := range code.listed {
		p.allowListing(folder, hidden)
	}
	for _, project := range code.projects {
		if hidden.Refuse(project, false) == nil { // one that holds the bridge's files is the app's, with its secrets
			p.Read = append(p.Read, project)
		}
		code.add(filepath.Join(project, ".env")) // from here on, these are only kept from being written
	}
	if len(reach.Read)+len(reach.Write) > 0 {
		// What one user's process could change would run for the next user.
		hidden.add("code", true, slices.Concat(code.paths, reach.Read, strings.Fields(systemCode))...)
		if len(reach.Write) > 0 {
			hidden.add("code", true, codeOfOthers(settings, server)...)
		}
		p.grantNamed(reach, hidden)
	}
	slices.Sort(p.Read)
	p.Read = slices.Compact(p.Read)
	return p
}

func hiddenByDefault(settings *config.Settings, server *config.Server) Private {
	hidden := PrivatePaths(settings, server)
	hidden.addFolder("servers' temp folders", tempPrefix())
	if above := filepath.Dir(settings.StateDir); filepath.Base(above) == "mcp-bridge" {
		hidden.addFolder("neighbours' state folders", above)
	}
	return hidden
}

// writableByAny is where a server may have put a link, so that another is granted what that points at.
func writableByAny(settings *config.Settings) []string {
	paths := []string{settings.UsersDir}
	for i := range settings.Servers {
		paths = append(paths, ReachOf(&settings.Servers[i]).Write...)
		if box := settings.Servers[i].Sandbox; box != nil {
			paths = append(paths, box.Write...)
		}
	}
	for i, path := range paths {
		paths[i], _ = follow(absolute(path))
	}
	return paths
}

// withoutPlantedLinks drops the named paths whose target a server may have chosen.
func withoutPlantedLinks(reach Reach, settings *config.Settings) Reach {
	writable := sync.OnceValue(func() []string { return writableByAny(settings) })
	reach.targets = map[string]string{}
	isPlanted := func(named string) bool {
		target, links := follow(named)
		reach.targets[named] = target
		return len(links) > 0 && leadsOut(links, target, writable())
	}
	reach.Read, reach.Write = slices.DeleteFunc(reach.Read, isPlanted), slices.DeleteFunc(reach.Write, isPlanted)
	return reach
}

func (p *policy) grantNamed(reach Reach, hidden Private) {
	for _, named := range slices.Concat(reach.Read, reach.Write) {
		target := reach.targets[named]
		if holds("/proc", target) {
			continue
		}
		kept := hiddenFrom(target, hidden)
		if !slices.Contains(reach.Write, named) {
			p.Read = append(p.Read, without(target, kept, false)...)
			continue
		}
		if bringsFolder(target, reach.Write, kept) {
			p.WriteNoLinks = append(p.WriteNoLinks, filepath.Dir(target))
			continue
		}
		for _, path := range placesOf(target, kept) {
			p.Read = append(p.Read, without(path, kept, false)...)
			p.Write = append(p.Write, without(path, kept, true)...)
			p.allowListing(path, kept)
		}
	}
}

// leadsOut reports whether a link in a writable folder takes a path out of that folder.
func leadsOut(links []string, target string, writable []string) bool {
	return slices.ContainsFunc(writable, func(folder string) bool {
		return anyHeld([]string{folder}, links...) && !holds(folder, target)
	})
}

// hiddenFrom adds the places that a server gets only if it names them, and not with a folder above them.
func hiddenFrom(path string, hidden Private) Private {
	for _, place := range []string{os.Getenv("HOME"), "/home", "/root", "/dev", "/proc", "/run"} {
		if target, _ := follow(place); target != "/" && holds(path, target) && !holds(target, path) {
			hidden.add("host", false, target)
		}
	}
	return hidden
}

// bringsFolder reports whether a named file gets its folder. A file is often replaced by renaming, or has a journal beside it,
// so it does, unless that holds anything else.
func bringsFolder(path string, named []string, hidden Private) bool {
	folder := filepath.Dir(path)
	return !isFolder(path) && isKeptFor(folder, named) && hidden.Refuse(folder, true) == nil
}

// placesOf gives what must be writable for a named path to be. Landlock can only grant what exists, so a missing data file is made.
func placesOf(path string, hidden Private) []string {
	if isFolder(path) || !dataFile.MatchString(path) {
		return []string{path}
	}
	if hidden.Refuse(path, true) == nil && !exists(path) {
		if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil { // or the server says what it lacks
			_ = file.Close()
		}
	}
	return []string{path, path + "-wal", path + "-shm"}
}

// allowListing lets a folder be listed although some of its files are hidden. The right covers all below, so no folder there may be.
func (p *policy) allowListing(folder string, hidden Private) {
	grant := locate(folder)
	showsNames := func(secret private) bool {
		return (secret.isFolder || isFolder(secret.path)) && secret.reachedBy(grant, false)
	}
	if isFolder(folder) && !slices.ContainsFunc(hidden.paths, showsNames) {
		p.List = append(p.List, folder)
	}
}

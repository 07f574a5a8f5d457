package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/lookpath"
)

var (
	nodeLauncher = regexp.MustCompile(`^(npx|npm|pnpx|pnpm|yarn|bunx)$`)
	// projectRunner matches the programs that run the project in their working folder.
	projectRunner = regexp.MustCompile(`^(npm|pnpm|yarn|bun|go|poetry)$`)
	// sourceName matches the entries of a project's folder that are code, and not its data or its secrets.
	sourceName = regexp.MustCompile(`\.([mc]?[jt]sx?|py|sh|go)$|^(lib|src|dist|build|cmd|internal|node_modules|__pycache__|\.venv|` +
		`(package|tsconfig)\.json|(pyproject|uv)\.toml|uv\.lock|\.python-version|go\.(mod|sum))$`)
)

// addProject adds the source files around a command's scripts, and reports whether it finds any through the working folder.
// named are the files of code among its arguments.
func (in *installation) addProject(program string, args, named []string) (usesCwd bool) {
	name := filepath.Base(program)
	for _, script := range slices.Concat(named, []string{program}) {
		target, links := follow(script)
		if scriptName.MatchString(target) && !anyHeld(in.writable, append(links, target)...) {
			in.addNodeModules(target)
			in.addSources(projectOf(target), target)
		}
	}
	if name == "uv" || name == "uvx" {
		in.add(filepath.Join(os.Getenv("HOME"), ".local", "share", "uv", "python"))
	}
	if at := slices.Index(args, "-m"); at >= 0 && at+1 < len(args) && strings.HasPrefix(name, "python") {
		top, _, _ := strings.Cut(args[at+1], ".")
		module := filepath.Join(in.dir, top)
		usesCwd = exists(module) || exists(module+".py")
		if usesCwd {
			in.addSources(in.dir, module)
		}
	}
	hasModules := nodeLauncher.MatchString(name) && exists(filepath.Join(in.dir, "node_modules"))
	if hasModules || projectRunner.MatchString(name) && hasManifest(in.dir) {
		usesCwd = true
		in.addSources(in.dir, "")
	}
	if folder := uvFolder(program, args, in.dir); folder != "" && in.addUvProject(folder, args) {
		usesCwd = usesCwd || folder == in.dir
	}
	return usesCwd
}

func hasManifest(folder string) bool {
	return slices.ContainsFunc([]string{"package.json", "pyproject.toml", "go.mod"}, func(name string) bool {
		return exists(filepath.Join(folder, name))
	})
}

// codeOfOthers is what the other servers run. They may have other secrets, or no confinement at all.
func codeOfOthers(settings *config.Settings, server *config.Server) (paths []string) {
	for i := range settings.Servers {
		if other := &settings.Servers[i]; other.Name != server.Name && other.Command != "" {
			paths = append(paths, codeOf(other)...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func codeOf(server *config.Server) []string {
	code := installation{env: server.Environ(), dir: absolute(server.Cwd)}
	program, err := lookpath.Find(server.Command, code.env, code.dir)
	if err != nil {
		return nil
	}
	named := ReachOf(server).Read
	for _, arg := range server.Args { // only a confined server's entry has been searched for paths
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(code.dir, arg)
		}
		info, err := os.Stat(arg)
		if err == nil && isProgram(info) {
			named = append(named, arg)
		}
	}
	code.addCommand(program, server.Args)
	// npx of a package runs nothing of the project around it, whose sources another server may be there to edit.
	switch {
	case filepath.Base(program) != "npx" || len(named) > 0:
		code.addProject(program, server.Args, named)
	case !server.Confined:
		code.add(filepath.Join(code.dir, "node_modules"))
	}
	return append(code.paths, named...)
}

// projectOf gives the folder that a script imports from: the nearest with a manifest, or else its own.
func projectOf(script string) string {
	const maxDepth = 3
	folder := filepath.Dir(script)
	for range maxDepth {
		if hasManifest(folder) {
			return folder
		}
		folder = filepath.Dir(folder)
	}
	return filepath.Dir(script)
}

// addSources adds a project's code, and the entry of it that holds a script.
func (in *installation) addSources(project, script string) {
	project, _ = follow(project)
	info, err := os.Stat(project)
	if err != nil || info.Mode()&os.ModeSticky != 0 || holdsHome(project) || anyHeld(in.writable, project) {
		return
	}
	in.listed = append(in.listed, project)
	if hasManifest(project) && script != "" {
		in.projects = append(in.projects, project)
	}
	entries, _ := os.ReadDir(project)
	for _, entry := range entries {
		path := filepath.Join(project, entry.Name())
		isPackage := entry.IsDir() && (exists(filepath.Join(path, "__init__.py")) || script != "" && holds(path, script))
		if entry.Type()&os.ModeSymlink == 0 && (sourceName.MatchString(entry.Name()) || isPackage) {
			in.add(path)
		}
	}
}

package packages

import (
	"path/filepath"
	"slices"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/lookpath"
)

// isAlreadyInstalled reports whether npx may run the working folder's or a global copy, which the registry need not have.
func isAlreadyInstalled(line *Line, settings *config.Settings, server *config.Server) bool {
	name, version := splitNpmSpec(line.specs[0])
	isBareName := version == "" && line.program == ""
	if isBareName {
		npx, err := lookpath.Find(server.Command, server.Environ(), workingFolder(server))
		if err == nil && exists(filepath.Join(filepath.Dir(npx), name)) {
			return true
		}
	}
	if version == "latest" || dependsOnCaller(server.Cwd) {
		return false
	}
	mayFetch := slices.ContainsFunc(server.Args[:line.firstArg], func(arg string) bool { return arg == "-y" || arg == "--yes" })
	for folder := workingFolder(server); ; folder = filepath.Dir(folder) {
		modules := filepath.Join(folder, "node_modules")
		hasCopy := exists(filepath.Join(modules, name)) ||
			isBareName && (exists(filepath.Join(modules, ".bin", name)) || hasProgram(folder, name))
		// One user could put a copy there through a server, to have it run for the others.
		if hasCopy && (!mayFetch || !isWritable(settings, modules)) {
			return true
		}
		if folder == filepath.Dir(folder) {
			return false
		}
	}
}

func hasProgram(project, name string) bool {
	manifest, err := readManifest(project)
	return err == nil && manifest.programs()[name] != ""
}

// workingFolder is where the launcher would start, or the bridge's own folder if that depends on the caller.
func workingFolder(server *config.Server) string {
	folder := server.Cwd
	if dependsOnCaller(folder) {
		folder = ""
	}
	folder, _ = filepath.Abs(folder) // with none, the start of the server says so
	return folder
}

// isWritable reports whether the settings grant a confined server a folder that holds a path.
func isWritable(settings *config.Settings, path string) bool {
	var granted []string
	for i := range settings.Servers {
		server := &settings.Servers[i]
		if server.Sandbox != nil {
			granted = append(granted, server.Sandbox.Write...)
		}
		for _, named := range server.Named {
			if !named.IsCode {
				granted = append(granted, named.Path)
			}
		}
	}
	return slices.ContainsFunc(granted, func(folder string) bool { return isInside(folder, path) })
}

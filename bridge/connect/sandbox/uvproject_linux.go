package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

// uvFolder returns the folder whose code `uv run` runs, or "" for any other command.
func uvFolder(program string, args []string, cwd string) string {
	if filepath.Base(program) != "uv" || !slices.Contains(args, "run") || slices.Contains(args, "tool") {
		return ""
	}
	folder := cwd
	for i, arg := range args {
		option, value, isJoined := strings.Cut(arg, "=")
		if option != "--directory" && option != "--project" {
			continue
		}
		if !isJoined && i+1 < len(args) {
			value = args[i+1]
		}
		if filepath.IsAbs(value) {
			folder = value
		} else {
			folder = filepath.Join(folder, value)
		}
	}
	return folder
}

// addUvProject adds a project's sources and its environment, and reports whether the folder holds either.
func (in *installation) addUvProject(folder string, args []string) bool {
	isScript := func(arg string) bool { return strings.HasSuffix(arg, ".py") && exists(filepath.Join(folder, arg)) }
	if !hasManifest(folder) && !slices.ContainsFunc(args, isScript) {
		return false
	}
	in.addSources(folder, "")
	in.addProgram(filepath.Join(folder, ".venv", "bin", "python"))
	return true
}

// uvEnv keeps uv from changing a project's environment, which every user's process runs.
func uvEnv(program string, args []string, cwd string) ([]string, error) {
	folder := uvFolder(program, args, cwd)
	switch {
	case folder == "" || !exists(filepath.Join(folder, "pyproject.toml")) || slices.Contains(args, "--no-project"):
		return nil, nil
	case !exists(filepath.Join(folder, ".venv")):
		return nil, fmt.Errorf("a confined server cannot change its own code, so run `uv sync` in its project first; or, %s", config.OptOut)
	}
	return []string{"UV_NO_SYNC=1"}, nil
}

package files

import (
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/wire/fault"
)

var (
	// repositoryPart matches what makes a folder a repository, whose settings name commands for git or hg to run.
	repositoryPart = regexp.MustCompile(`(?i:^\.(git|hg)[. ]*$)|^HEAD$`)
	// module matches what Python, Java or the dynamic linker loads from any depth below a folder on its path.
	module = regexp.MustCompile(`(?i)\.(py[cdw]?|so(\.\d+)*|dylib|class)$`)
	// projectEntry matches what an interpreter or a launcher looks for in its working folder, and in those above.
	projectEntry = regexp.MustCompile(`(?i)^\.|\.([mc]?[jt]s|node|sh|rb|php|go|class|jar|dll|exe|bat|cmd|pth|dist-info|egg-info)$|` +
		`^(node_modules|venv|pyvenv\.cfg|(package(-lock)?|npm-shrinkwrap|[tj]sconfig|deno|composer)\.jsonc?|pnpm-workspace\.yaml|` +
		`(pyproject|uv|bunfig|cargo|mise|pixi)\.toml|uv\.lock|go\.(mod|work)|gemfile|pipfile|(gnu)?makefile)$`)
)

// Guarding returns the folder as one in which servers start, at the given paths. "" is its top.
func (f Folder) Guarding(workDirs []string) Folder {
	f.workDirs = workDirs
	return f
}

// checkHarmless refuses a name under which an upload would be run with a server's secrets, or would steer what is.
func (f Folder) checkHarmless(name string) error {
	parts := strings.Split(name, "/")
	if slices.ContainsFunc(parts, repositoryPart.MatchString) {
		return fault.New(fault.Forbidden, "%.200q cannot be uploaded, since it would be part of a repository's own settings: rename it",
			name)
	}
	for _, workDir := range f.workDirs {
		if isPickedUp(parts, strings.FieldsFunc(workDir, func(r rune) bool { return r == '/' })) {
			return fault.New(fault.Forbidden,
				"%.200q cannot be uploaded, since a server starts in this folder and could take it for its own "+
					"code or settings: rename it, as by adding .txt", name)
		}
	}
	return nil
}

func isPickedUp(parts, workDir []string) bool {
	for depth, part := range parts {
		switch {
		case depth < len(workDir) && strings.EqualFold(part, workDir[depth]):
		case depth < len(workDir):
			return projectEntry.MatchString(part)
		default:
			return projectEntry.MatchString(part) || module.MatchString(parts[len(parts)-1])
		}
	}
	return false
}

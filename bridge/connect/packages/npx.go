package packages

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/lookpath"
)

var (
	// npmSpec matches a name in a registry with any version, range or tag. It leaves out paths, URLs, repositories and aliases.
	npmSpec         = regexp.MustCompile(`^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?$`)
	npmArchive      = regexp.MustCompile(`\.(tgz|tar|tar\.gz)$`)
	exactNpmVersion = regexp.MustCompile(`.@[=v]?\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
	programName     = regexp.MustCompile(`^\w[\w.+-]*$`)

	npxSwitches = []string{"-y", "--yes", "--yes=true", "-q", "--quiet", "-s", "--silent", "--prefer-online", "--no-fund", "--no-audit"}
)

// parseNpx reads `[options] [--] package args`. npx passes on all that follows the package.
func parseNpx(args *words) *Line {
	line := parseNpmOptions(args, "-p", "--package")
	args.skip("--")
	return line.withNpmOperand(args)
}

// parseNpmExec differs in that npm reads options up to "--" wherever they stand, and takes -p for another option.
func parseNpmExec(args *words) *Line {
	line := parseNpmOptions(args, "--package")
	hasEnded := args.skip("--")
	line = line.withNpmOperand(args)
	switch {
	case line == nil || hasEnded:
	case args.skip("--"):
		line.firstArg = args.next
	case slices.ContainsFunc(args.rest(), func(arg string) bool { return strings.HasPrefix(arg, "-") }):
		return nil
	}
	return line
}

func parseNpmOptions(args *words, packageOptions ...string) *Line {
	line := &Line{manager: npm}
	areKnown := args.options(npxSwitches, func(name, value string) bool {
		switch {
		case slices.Contains(packageOptions, name):
			line.specs = append(line.specs, value)
		case name == "--registry":
			line.options = append(line.options, name+"="+value)
		default:
			return name == "--loglevel"
		}
		return true
	})
	if !areKnown {
		return nil
	}
	return line
}

// withNpmOperand reads the package, or the program if options have named the packages. l may be nil.
func (l *Line) withNpmOperand(args *words) *Line {
	operand := args.take()
	switch {
	case l == nil:
		return nil
	case l.specs == nil:
		l.specs = []string{operand}
	case programName.MatchString(operand):
		l.program = operand
	default:
		return nil
	}
	l.firstArg = args.next
	if slices.ContainsFunc(l.specs, func(spec string) bool { return !npmSpec.MatchString(spec) || npmArchive.MatchString(spec) }) {
		return nil
	}
	return l
}

func splitNpmSpec(spec string) (name, version string) {
	match := npmSpec.FindStringSubmatch(spec)
	return match[1], match[2]
}

// isAlreadyInstalled reports whether npx may run the working folder's or a global copy, which the registry need not have.
func isAlreadyInstalled(line *Line, server *config.Server) bool {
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
	for folder := workingFolder(server); ; folder = filepath.Dir(folder) {
		modules := filepath.Join(folder, "node_modules")
		if exists(filepath.Join(modules, name)) || isBareName && (exists(filepath.Join(modules, ".bin", name)) || hasProgram(folder, name)) {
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

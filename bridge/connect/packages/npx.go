package packages

import (
	"regexp"
	"slices"
	"strings"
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
	args.skipDashes()
	return line.withNpmOperand(args)
}

// parseNpmExec differs in that npm reads options up to "--" wherever they stand, and takes -p for another option.
func parseNpmExec(args *words) *Line {
	line := parseNpmOptions(args, "--package")
	hasEnded := args.skipDashes()
	line = line.withNpmOperand(args)
	switch {
	case line == nil || hasEnded:
	case args.skipDashes():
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

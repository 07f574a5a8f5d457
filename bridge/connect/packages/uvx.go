package packages

import (
	"regexp"
	"slices"
	"strings"
)

const (
	pythonName   = `([A-Za-z0-9][\w.-]*)(\[[\w., -]*\])?`
	pythonRange  = `[<>=!~]=?[\w.*+!<>=~, ]+`
	pythonSource = `(git\+)?https?://\S+`
)

var (
	// requirement matches a name with any extras and versions, or a source on the web. It leaves out paths, and SSH, which needs a key.
	requirement      = regexp.MustCompile(`^(` + pythonName + ` *(` + pythonRange + `|@ *` + pythonSource + `)?|` + pythonSource + `)$`)
	exactRequirement = regexp.MustCompile(`^` + pythonName + ` *== *[\w.+!]+$|^[^#]*git\+.*@[0-9a-f]{40}(#.*)?$`)
	nameAtVersion    = regexp.MustCompile(`^` + pythonName + `@(latest|v?\d[\w.+!]*)$`)
	leadingName      = regexp.MustCompile(`^` + pythonName + ` *($|[<>=!~@])`)
	pythonArchive    = regexp.MustCompile(`^[^:]*\.(whl|zip|tar\.gz|py)$`)
	interpreterName  = regexp.MustCompile(`^(c?python|pypy)[\d.]*w?$`)
	// laterRequirement finds the commas that part the requirements of one --with, and not their extras or versions.
	laterRequirement = regexp.MustCompile(`\[[^\]]*\]|, *[A-Za-z]`)

	uvxSwitches = []string{"-q", "--quiet", "--isolated", "--refresh", "-n", "--no-cache", "--no-progress", "-U", "--upgrade"}
	// These mean the same to `uv pip` as to uvx.
	uvIndexOptions = []string{"--index", "--default-index", "-i", "--index-url", "--extra-index-url"}
	uvOptions      = []string{"--index-strategy", "--prerelease", "--resolution", "--exclude-newer", "--allow-insecure-host"}
)

// parseUvx reads `[options] [--] program args`, where the program is the package too unless --from names that.
func parseUvx(args *words) *Line {
	line := &Line{manager: uv}
	var from string
	var with []string
	areKnown := args.options(uvxSwitches, func(name, value string) bool {
		switch name {
		case "--from":
			from = value
		case "--with", "-w":
			with = append(with, splitRequirements(value)...)
		case "--python", "-p":
			line.python = value
			return !strings.Contains(value, "/") || strings.HasPrefix(value, "/")
		default:
			line.options = append(line.options, name, value)
			return slices.Contains(uvOptions, name) || slices.Contains(uvIndexOptions, name) && strings.Contains(value, "://")
		}
		return true
	})
	args.skipDashes()
	line.program = args.take()
	line.firstArg = args.next
	if from == "" {
		from, line.program = line.program, nameOf(line.program)
	}
	if match := nameAtVersion.FindStringSubmatch(from); match != nil {
		from = strings.TrimSuffix(match[1]+match[2]+"=="+match[3], "==latest")
	}
	line.specs = append([]string{from}, with...)
	isForeign := func(spec string) bool { return !requirement.MatchString(spec) || pythonArchive.MatchString(spec) }
	if !areKnown || !programName.MatchString(line.program) || interpreterName.MatchString(nameOf(from)) ||
		slices.ContainsFunc(line.specs, isForeign) {
		return nil
	}
	return line
}

// nameOf is empty for a requirement that is only a URL.
func nameOf(spec string) string {
	if match := leadingName.FindStringSubmatch(spec); match != nil {
		return match[1]
	}
	return ""
}

func splitRequirements(list string) (specs []string) {
	start := 0
	for _, at := range laterRequirement.FindAllStringIndex(list, -1) {
		if list[at[0]] == ',' {
			specs = append(specs, list[start:at[0]])
			start = at[1] - 1
		}
	}
	return append(specs, list[start:])
}

package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/connect/lookpath"
)

const maxHead = 4 << 10

var (
	shebang  = regexp.MustCompile(`^#![ \t]*(/\S+)(?:[ \t]+(?:-S[ \t]+)?(\S+))?`)
	venvHome = regexp.MustCompile(`(?m)^home *= *(/.*\S)`)
)

// installation collects what a command must read in order to run.
type installation struct {
	env []string
	dir string
	// Nothing is inferred from what lies in writable: a server could plant a link or a #! line there for its next start.
	writable []string

	programs, paths []string
	// listed are folders that an interpreter lists in order to find a module.
	listed []string
	// projects are those of its scripts, whose templates and settings it reads too.
	projects []string
}

func (in *installation) addCommand(path string, args []string) {
	in.addProgram(path)
	for _, script := range scripts(filepath.Base(path), args) {
		if !filepath.IsAbs(script) {
			script = filepath.Join(in.dir, script)
		}
		if target, _ := follow(script); scriptName.MatchString(target) || shebang.MatchString(head(target)) {
			in.addProgram(script)
		}
	}
}

func (in *installation) addProgram(path string) {
	target, links := follow(path)
	if slices.Contains(in.programs, path) || anyHeld(in.writable, append(links, target)...) || isFolder(target) || !exists(target) {
		return
	}
	in.programs = append(in.programs, path)
	in.add(target)
	// A venv's python is a link out of the venv, so the links count too.
	for _, place := range append(links, target) {
		in.addPrefix(place)
	}
	in.addNodeModules(target)
	if filepath.Base(target) == "uvx" {
		in.add(filepath.Join(filepath.Dir(target), "uv"))
	}
	if line := shebang.FindStringSubmatch(head(target)); line != nil {
		in.addProgram(line[1])
		if filepath.Base(line[1]) == "env" {
			if found, err := lookpath.Find(line[2], in.env, in.dir); err == nil {
				in.addProgram(found)
			}
		}
	}
}

// addPrefix adds the venv, conda environment, pyenv or Python that a program in PREFIX/bin belongs to.
func (in *installation) addPrefix(program string) {
	bin := filepath.Dir(program)
	prefix := filepath.Dir(bin)
	venv := filepath.Join(prefix, "pyvenv.cfg")
	switch {
	case filepath.Base(bin) == "shims" && exists(filepath.Join(prefix, "libexec", "pyenv")):
		in.add(prefix)
	case filepath.Base(bin) != "bin":
	case exists(venv):
		// Not the whole prefix: `python -m venv .` makes a venv of a project's folder.
		in.add(venv, bin)
		in.addLibraries(prefix)
		if home := venvHome.FindStringSubmatch(head(venv)); home != nil && !anyHeld(in.writable, venv) {
			in.addProgram(filepath.Join(home[1], "python3"))
		}
	case exists(filepath.Join(prefix, "conda-meta")):
		in.add(bin, filepath.Join(prefix, "ssl"))
		in.addLibraries(prefix)
	case strings.HasPrefix(filepath.Base(program), "python"):
		in.addLibraries(prefix)
	}
}

func (in *installation) addLibraries(prefix string) {
	in.add(filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "share", "zoneinfo"))
}

// addNodeModules adds the folders in which Node looks for a script's packages.
func (in *installation) addNodeModules(script string) {
	if !strings.Contains(script, "/node_modules/") && !strings.HasSuffix(script, "js") && !strings.HasSuffix(script, ".ts") {
		return
	}
	for folder := filepath.Dir(script); folder != "/"; folder = filepath.Dir(folder) {
		in.add(filepath.Join(folder, "node_modules"), filepath.Join(folder, "package.json"))
	}
}

// add allows the paths that exist, but never a home folder or one above it.
func (in *installation) add(paths ...string) {
	for _, path := range paths {
		target, links := follow(path)
		if exists(target) && !anyHeld(in.writable, links...) && !holdsHome(target) {
			in.paths = append(in.paths, target)
		}
	}
}

// head is the start of a regular file, and empty for anything else.
func head(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxHead))
	return string(text)
}

// Package packages installs what an npx or uvx line names, once, so that every process of a server runs it without the launcher.
// npm and uv resolve and install. This package reads the command line, runs them, and keeps what they made.
package packages

import (
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/rawjson"
)

// OptOut is the advice for a server that cannot run from an install.
const OptOut = "to run it by its launcher, add `install: false` to its entry in a settings file"

type manager string

const (
	npm manager = "npm"
	uv  manager = "uv"
)

// sourceVariable matches the variables that decide where a package comes from, or what runs it.
var sourceVariable = regexp.MustCompile(`(?i)^(PATH|NPM_CONFIG_.*(REGISTRY|AUTH|CONFIG).*|UV_.*(INDEX|LINKS|PYTHON|CONFIG|CONSTRAINT).*)$`)

// Line is a launcher's command line, as understood.
type Line struct {
	manager manager
	// specs are what to install, as the manager takes them. The first is the server's own package.
	specs []string
	// program is the one to run. If it is empty, npm's package decides.
	program string
	// options are passed on to the manager, and python is the interpreter that the line asks for.
	options []string
	python  string
	// firstArg is the index of the first argument that is the server's own.
	firstArg int
}

// LineOf reads a server's command line, before a caller's values are filled in. It is nil for a server that runs as it is written.
func LineOf(settings *config.Settings, server *config.Server) *Line {
	keepsOwnCopy := server.Scope == config.ScopeShared && !server.Confined && server.Sandbox == nil
	if !server.Install || keepsOwnCopy || runtime.GOOS == "windows" || settings.StateDir == "" || dependsOnCaller(server.Command) {
		return nil
	}
	line := parse(filepath.Base(server.Command), server.Args)
	if line == nil || slices.ContainsFunc(server.Args[:line.firstArg], dependsOnCaller) {
		return nil
	}
	for name, value := range server.Env {
		if dependsOnCaller(value) && sourceVariable.MatchString(name) {
			return nil
		}
	}
	if line.manager == npm && isAlreadyInstalled(line, settings, server) {
		return nil
	}
	return line
}

func parse(program string, args []string) *Line {
	startsWith := func(words ...string) bool { return len(args) >= len(words) && slices.Equal(args[:len(words)], words) }
	switch {
	case program == "npx":
		return parseNpx(&words{all: args})
	case program == "npm" && (startsWith("exec") || startsWith("x")):
		return parseNpmExec(&words{all: args, next: 1})
	case program == "uvx":
		return parseUvx(&words{all: args})
	case program == "uv" && startsWith("tool", "run"):
		return parseUvx(&words{all: args, next: 2})
	}
	return nil
}

func dependsOnCaller(text string) bool { return strings.ContainsRune(text, 0) }

// String names the server's package as the line does.
func (l *Line) String() string { return withoutUserInfo(l.specs[0]) }

// isPinned reports whether the line names an exact version of each package.
func (l *Line) isPinned() bool {
	exact := exactNpmVersion
	if l.manager == uv {
		exact = exactRequirement
	}
	return !slices.ContainsFunc(l.specs, func(spec string) bool { return !exact.MatchString(spec) })
}

// key is equal for the lines of a server that one install can serve. A credential may change without a new install.
func (l *Line) key(server *config.Server) string {
	sources := map[string]string{}
	for name, value := range server.Env {
		if sourceVariable.MatchString(name) && !credentialName.MatchString(name) {
			sources[name] = value
		}
	}
	described := rawjson.Marshal([]any{l.manager, l.specs, l.program, l.options, l.python, sources})
	return storage.Key(withoutUserInfo(string(described)))
}

// words is a cursor in a command line.
type words struct {
	all  []string
	next int
}

// take returns the next word, which is empty at the end.
func (w *words) take() string {
	if w.next == len(w.all) {
		return ""
	}
	w.next++
	return w.all[w.next-1]
}

func (w *words) rest() []string { return w.all[w.next:] }

// skipDashes passes over "--" if that is the next word.
func (w *words) skipDashes() bool {
	isNext := len(w.rest()) > 0 && w.rest()[0] == "--"
	if isNext {
		w.next++
	}
	return isNext
}

// options reads up to the first operand or "--". Each option that is not one of switches goes to accept with its value.
func (w *words) options(switches []string, accept func(name, value string) bool) (areKnown bool) {
	for len(w.rest()) > 0 && strings.HasPrefix(w.rest()[0], "-") && w.rest()[0] != "--" {
		word := w.take()
		if slices.Contains(switches, word) {
			continue
		}
		name, value, isJoined := strings.Cut(word, "=")
		if !isJoined {
			value = w.take()
		}
		if value == "" || !accept(name, value) {
			return false
		}
	}
	return true
}

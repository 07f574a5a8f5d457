package load

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/document"
)

// databaseURL matches SQLAlchemy's form, in which a fourth slash makes the path absolute.
var databaseURL = regexp.MustCompile(`^(?:sqlite|duckdb)[\w+]*:///([^?]+)`)

// needsHost matches programs that work only through a daemon or with raised privileges, either of which confinement denies.
var needsHost = regexp.MustCompile(`^(docker|docker-compose|podman|nerdctl|sudo|doas|flatpak|snap)(\.exe)?$`)

// takeSandboxSwitch reads `sandbox: true` or `sandbox: false`, and returns the entry without it.
func (e *entry) takeSandboxSwitch(d *decoder, n *document.Node, path string) (*document.Node, error) {
	value := n.Get("sandbox")
	if !value.Is(document.Scalar) {
		return n, nil
	}
	err := d.decode(value, document.Join(path, "sandbox"), field{}, reflect.ValueOf(&e.Confined).Elem())
	n = n.Clone()
	n.Take("sandbox")
	return n, err
}

// confine settles whether the default confinement applies, and what the entry names. cwd is the working folder as written.
func (e *entry) confine(cwd string) {
	e.Confined = e.Confined && e.Command != "" && e.Sandbox == nil
	if !e.Confined {
		return
	}
	if program := filepath.Base(e.Command); needsHost.MatchString(program) {
		e.fail(fmt.Sprintf("%s cannot work confined, as a server is when callers have identities: %s", program, config.OptOut))
	}
	e.HasCwd = cwd != ""
	e.name(cwd, false)
	for _, arg := range e.Args {
		if _, value, joined := strings.Cut(arg, "="); joined {
			e.name(value, false)
		}
		if !strings.HasPrefix(arg, "-") {
			e.name(arg, false)
		}
	}
	for _, root := range e.Roots {
		e.name(root, false)
	}
	for _, variable := range slices.Sorted(maps.Keys(e.Env)) {
		e.nameValueOf(variable)
	}
}

func (e *entry) nameValueOf(variable string) {
	switch value := e.Env[variable]; {
	case slices.Contains(e.PassEnv, variable) && e.RawEnv.Get(variable) == nil: // it is inherited
	case config.CodeVariable.MatchString(variable):
		for _, folder := range filepath.SplitList(value) {
			e.name(folder, true)
		}
	case strings.ContainsAny(value, "./"): // NODE_ENV=test does not mean the folder
		e.name(value, false)
	}
}

// name notes a text that may be a path. One with a placeholder is a caller's, or lies in a folder that is granted anyway.
func (e *entry) name(text string, isCode bool) {
	if match := databaseURL.FindStringSubmatch(text); match != nil {
		text = match[1]
	} else if address, err := url.Parse(text); err == nil && address.Scheme == "file" {
		text = address.Path + address.Opaque
	}
	if text == "" || strings.ContainsAny(text, "\x00\n") || strings.Contains(text, "://") {
		return
	}
	named := config.NamedPath{Path: text, IsCode: isCode}
	if text == "~" || strings.HasPrefix(text, "~/") { // the server reads that as its own home
		return
	}
	if !filepath.IsAbs(text) {
		folder := e.Cwd
		if folder == "" {
			folder, _ = os.Getwd()
		}
		named.Path, named.IsRelative = filepath.Join(folder, text), true
	}
	if !strings.ContainsRune(named.Path, 0) && !slices.Contains(e.Named, named) {
		e.Named = append(e.Named, named)
	}
}

func noteWithheld(s *config.Settings) {
	for i := range s.Servers {
		server := &s.Servers[i]
		for _, file := range s.Files {
			file, _ = filepath.Abs(file)
			holdsFile := func(named config.NamedPath) bool {
				inside, err := filepath.Rel(named.Path, file)
				return err == nil && filepath.IsLocal(inside)
			}
			if slices.ContainsFunc(server.Named, holdsFile) {
				server.Withheld = append(server.Withheld, file)
			}
		}
	}
}

// keepWorkDirOffPythonsPath has `python -m` pass over a user's folder, which their tools can write. Python 3.11 and later obey it.
func keepWorkDirOffPythonsPath(s *config.Server) {
	if strings.HasPrefix(s.Cwd, config.Placeholder(config.UserDirPlaceholder)) &&
		(slices.Contains(s.Args, "-m") || slices.Contains(s.Args, "-c")) {
		s.Inherited = append(slices.Clip(s.Inherited), "PYTHONSAFEPATH=1")
	}
}

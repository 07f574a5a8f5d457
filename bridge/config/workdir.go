package config

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// WorkDirsInUserDir are the paths in ${userDir} where the server looks for code or settings by itself. "" is the top.
func (s *Server) WorkDirsInUserDir() (inside []string) {
	places := []string{s.Cwd}
	for name, value := range s.Env {
		if name == "HOME" || name == "XDG_CONFIG_HOME" || codeVariable.MatchString(name) {
			places = append(places, filepath.SplitList(value)...)
		}
	}
	for _, place := range places {
		if below, found := strings.CutPrefix(place, Placeholder(userDirPlaceholder)); found {
			inside = append(inside, path.Clean("/" + filepath.ToSlash(below))[1:])
		}
	}
	return inside
}

// keepWorkDirOffPythonsPath has `python -m` pass over a user's folder, which their tools can write. Python 3.11 and later obey it.
func keepWorkDirOffPythonsPath(s *Server) {
	if strings.HasPrefix(s.Cwd, Placeholder(userDirPlaceholder)) && (slices.Contains(s.Args, "-m") || slices.Contains(s.Args, "-c")) {
		s.Inherited = append(slices.Clip(s.Inherited), "PYTHONSAFEPATH=1")
	}
}

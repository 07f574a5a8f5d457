package config

import (
	"path"
	"path/filepath"
	"strings"
)

// WorkDirsInUserDir are the paths in ${userDir} where the server looks for code or settings by itself. "" is the top.
func (s *Server) WorkDirsInUserDir() (inside []string) {
	places := []string{s.Cwd}
	for name, value := range s.Env {
		if name == "HOME" || name == "XDG_CONFIG_HOME" || CodeVariable.MatchString(name) {
			places = append(places, filepath.SplitList(value)...)
		}
	}
	for _, place := range places {
		if below, found := strings.CutPrefix(place, Placeholder(UserDirPlaceholder)); found {
			inside = append(inside, path.Clean("/" + filepath.ToSlash(below))[1:])
		}
	}
	return inside
}

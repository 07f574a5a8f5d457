package config

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Report is a server as it was understood, with its secrets masked.
type Report struct {
	Command  string            `json:"command"`
	Args     []string          `json:"args"`
	Env      map[string]string `json:"env"`
	Cwd      string            `json:"cwd"`
	URL      string            `json:"url"`
	Headers  map[string]string `json:"headers,omitempty"`
	Disabled bool              `json:"disabled"`
	Error    string            `json:"error,omitempty"`
}

// Report masks the server's secrets and looks for its command and folder. It starts nothing.
func (s *Server) Report() Report {
	r := Report{
		Command: hide(s.Command, append(secretsIn(s.Command), s.masked...)), Cwd: hide(s.Cwd, s.masked), URL: hide(s.URL, s.masked),
		Args: []string{}, Env: map[string]string{}, Headers: map[string]string{}, Disabled: s.Disabled, Error: s.Error,
	}
	for _, arg := range s.Args {
		r.Args = append(r.Args, hide(arg, s.masked))
	}
	for name := range s.Env {
		r.Env[name] = mask
	}
	for name := range s.UserVars {
		r.Env[name] = mask
	}
	for name := range s.Headers {
		r.Headers[name] = mask
	}
	if r.Error == "" && !s.Disabled && s.Command != "" {
		if info, err := os.Stat(cmp.Or(s.Cwd, ".")); err != nil || !info.IsDir() {
			r.Error = fmt.Sprintf("cwd %s is not a folder: create it, or correct cwd", r.Cwd)
		} else if _, err := s.LookPath(); err != nil {
			r.Error = err.Error()
		}
	}
	return r
}

// LookPath finds the program to run, on the PATH that the process itself gets. Its error holds no secret.
func (s *Server) LookPath() (string, error) {
	candidates, problem := []string{s.Command}, "was not found, or is not executable: check the path and its permissions"
	if filepath.Base(s.Command) == s.Command {
		candidates, problem = nil, "was not found on PATH: install it, or give its full path"
		for _, pair := range s.Environ(nil) {
			if name, value, _ := strings.Cut(pair, "="); name == "PATH" || filepath.Separator == '\\' && strings.EqualFold(name, "PATH") {
				for _, dir := range filepath.SplitList(value) {
					// Like os/exec, never run a program because it lies in the working folder.
					if filepath.IsAbs(dir) {
						candidates = append(candidates, filepath.Join(dir, s.Command))
					}
				}
			}
		}
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	if strings.Contains(s.Command, " ") {
		problem += "; no shell runs it, so arguments belong in args"
	}
	return "", fmt.Errorf("command %q %s", hide(s.Command, append(secretsIn(s.Command), s.masked...)), problem)
}

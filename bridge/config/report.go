package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mcpbridge/bridge/connect/lookpath"
)

// Report is a server as it was understood, with its secrets masked.
type Report struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Cwd     string            `json:"cwd"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Wasm    string            `json:"wasm,omitempty"`
	Sandbox *SandboxReport    `json:"sandbox,omitempty"`
	// Reach is set for a server that is confined by default.
	Reach     *Reach `json:"confined,omitempty"`
	MaxMemory string `json:"maxMemory,omitempty"`
	Disabled  bool   `json:"disabled"`
	Error     string `json:"error,omitempty"`
}

// Reach is the paths that a confined server gets besides the system's files and its installation.
type Reach struct {
	Read  []string `json:"read"`
	Write []string `json:"write"`
}

// Report masks the server's secrets and looks for its command and folder. It starts nothing.
func (s *Server) Report() Report {
	checked := s.WithoutUserDir()
	s = s.AsWritten()
	r := Report{
		Command: s.Mask(s.Command), Args: s.MaskedArgs(), Env: map[string]string{}, Cwd: s.Mask(s.Cwd),
		URL: HideSecrets(s.URL, s.ExpandedSecrets[s.URL]), Headers: map[string]string{},
		Wasm: s.Mask(s.Wasm), Sandbox: s.sandboxReport(),
		Disabled: s.Disabled, Error: s.Error,
	}
	if s.MaxMemory != 0 {
		r.MaxMemory = s.MaxMemory.String()
	}
	for name := range s.Env {
		r.Env[name] = Mask
	}
	for name := range s.Headers {
		r.Headers[name] = Mask
	}
	if s.Startable() && s.Command != "" {
		if info, err := os.Stat(cmp.Or(checked.Cwd, ".")); err != nil || !info.IsDir() {
			r.Error = fmt.Sprintf("cwd %s is not a folder: create it, or correct cwd", r.Cwd)
		} else if _, err := checked.findCommand(); err != nil {
			r.Error = err.Error()
		}
	}
	return r
}

// findCommand searches as the launcher does. It words a failure itself, so that no secret in the path shows.
func (s *Server) findCommand() (string, error) {
	dir, _ := filepath.Abs(s.Cwd)
	if path, err := lookpath.Find(s.Command, s.Environ(), dir); err == nil {
		return path, nil
	}
	problem := "was not found, or is not executable: check the path and its permissions"
	if filepath.Base(s.Command) == s.Command {
		problem = "was not found on PATH: install it, or give its full path"
	}
	if strings.Contains(s.Command, " ") {
		problem += "; no shell runs it, so arguments belong in args"
	}
	return "", fmt.Errorf("command %q %s", s.Mask(s.Command), problem)
}

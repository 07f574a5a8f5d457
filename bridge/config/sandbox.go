package config

import (
	"cmp"
	"slices"
)

// Sandbox is what a confined server is granted. It gets nothing else.
type Sandbox struct {
	// Read and Write are folders or files. What may be written may be read.
	Read  []string `key:"read" is:"path,folder"`
	Write []string `key:"write" is:"path,folder"`
	// DenyRead and DenyWrite are paths that no grant may reach.
	DenyRead  []string `key:"denyRead" is:"path"`
	DenyWrite []string `key:"denyWrite" is:"path"`
	// ReadWorkspace lets a command read Workspace, apart from what is denied or is the bridge's own.
	ReadWorkspace bool `key:"readWorkspace"`
	Workspace     string
	// Connect lists what a command or a component may reach over TCP.
	Connect []Destination `key:"connect"`
	// DenyHosts are names, and patterns of them, that Connect does not grant after all.
	DenyHosts []string `key:"denyHosts"`
	// Fuel bounds the computing of one request to a module or a component. It is 0 when unset.
	Fuel int64 `key:"fuel"`
	// Memory caps a module's memory. It is 0 when unset.
	Memory Size `key:"memory" is:"zero"`
}

const defaultModuleMemory Size = 256 << 20

// ModuleMemory is the cap on a module's memory.
func (s *Server) ModuleMemory() Size {
	if s.Sandbox == nil || s.Sandbox.Memory == 0 {
		return defaultModuleMemory
	}
	return s.Sandbox.Memory
}

// SandboxReport is a Sandbox as it was understood, with its secrets masked.
type SandboxReport struct {
	Read    []string      `json:"read"`
	Write   []string      `json:"write"`
	Connect []Destination `json:"connect"`
	Fuel    int64         `json:"fuel,omitempty"`
	Memory  string        `json:"memory,omitempty"`
}

func (s *Server) sandboxReport() *SandboxReport {
	if s.Sandbox == nil && s.Wasm == "" {
		return nil
	}
	box := cmp.Or(s.Sandbox, &Sandbox{})
	r := &SandboxReport{Read: []string{}, Write: []string{}, Connect: append([]Destination{}, box.Connect...), Fuel: box.Fuel}
	for _, path := range box.Read {
		r.Read = append(r.Read, s.Mask(path))
	}
	for _, path := range box.Write {
		r.Write = append(r.Write, s.Mask(path))
	}
	if s.Wasm != "" {
		r.Memory = s.ModuleMemory().String()
	}
	return r
}

// GrantsByHost reports whether any entry of Connect names a host, for which the server needs a network of its own.
func (s *Sandbox) GrantsByHost() bool { return slices.ContainsFunc(s.Connect, Destination.NamesHost) }

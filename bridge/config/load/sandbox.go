package load

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

const (
	minModuleMemory config.Size = 64 << 10
	maxModuleMemory config.Size = 4 << 30
	minMaxMemory    config.Size = 1 << 20
	maxDestinations             = 256
)

// checkConfinement refuses a limit that would not be enforced for this kind of server.
func (e *entry) checkConfinement() error {
	box := cmp.Or(e.Sandbox, &config.Sandbox{})
	switch {
	case e.URL != "" && (e.Sandbox != nil || e.MaxMemory != 0):
		return errors.New("sandbox and maxMemory cannot hold for a server at a url, which the bridge does not run: remove them")
	case e.Wasm == "" && box.Memory != 0:
		return errors.New("sandbox.memory is only for wasm: use maxMemory for a command")
	case e.Wasm != "" && e.MaxMemory != 0:
		return errors.New("maxMemory is only for a command: use sandbox.memory for wasm")
	case e.Wasm == "" && box.Fuel != 0:
		return errors.New("sandbox.fuel is only for wasm")
	case len(box.Connect) > maxDestinations:
		return fmt.Errorf("sandbox.connect has more than %d entries: use a wildcard", maxDestinations)
	case len(box.DenyHosts) > 0 && slices.ContainsFunc(box.Connect, func(d config.Destination) bool { return !d.NamesHost() }):
		return errors.New("sandbox.denyHosts cannot hold beside a bare port, which is open on every address")
	case e.Wasm != "" && e.InheritEnv:
		return errors.New("inheritEnv is only for a command: name a module's variables in env or env_vars")
	case e.Wasm != "" && e.Cwd != "":
		return errors.New("cwd is only for a command: grant a module its folders in sandbox.read or sandbox.write")
	case e.MaxMemory != 0 && e.MaxMemory < minMaxMemory:
		return fmt.Errorf("maxMemory is %s, but must be at least %s: a bare number is bytes, so give a unit, as in 512MiB",
			e.MaxMemory, minMaxMemory)
	case box.Memory != 0 && (box.Memory < minModuleMemory || box.Memory > maxModuleMemory):
		return fmt.Errorf("sandbox.memory is %s, but must be from %s to %s: give a unit, as in 512MiB",
			box.Memory, minModuleMemory, maxModuleMemory)
	case strings.ContainsAny(strings.Join(slices.Concat(box.DenyRead, box.DenyWrite), ""), "*?"):
		return errors.New("sandbox.denyRead and sandbox.denyWrite take paths, not patterns")
	case slices.Contains(box.Read, "") || slices.Contains(box.Write, ""):
		return errors.New("sandbox.read and sandbox.write cannot hold an empty path")
	}
	return nil
}

//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"

	"mcpbridge/bridge/config"
)

var errNotLinux = errors.New("a sandbox for a command or a component needs Linux: " +
	"run the bridge there, use a wasm module, or set `sandbox: false` to run a command unconfined")

// Wrap refuses: there is no Landlock here.
func (c Confinement) Wrap(*exec.Cmd) (cleanup func(), err error) { return nil, c.Check() }

// Check refuses, as Wrap does.
func (c Confinement) Check() error {
	if c.Server.Confined {
		return errors.New("only Linux can confine a server, as is the default when callers have identities: " + config.OptOut)
	}
	return errNotLinux
}

// Enter refuses, as Wrap does.
func Enter([]string) error { return errNotLinux }

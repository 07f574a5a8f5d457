package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"

	llsys "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"mcpbridge/bridge/config"
)

const (
	// networkABI is the first version of Landlock with rules for TCP, and unixSocketABI the first with rules for Unix sockets.
	networkABI, unixSocketABI = 4, 9
	// selfPath stays the running program, even if an upgrade has replaced its file.
	selfPath = "/proc/self/exe"
	// maxPolicy is the most that Linux takes in one argument.
	maxPolicy = 128<<10 - 1
)

// Wrap rewrites cmd, whose program has been found, to start inside the sandbox.
// Call cleanup when the last of its processes has ended.
func (c Confinement) Wrap(cmd *exec.Cmd) (cleanup func(), err error) {
	if err := c.checkSystem(); err != nil {
		return nil, err
	}
	allowed, err := c.plan(cmd)
	if err != nil {
		return nil, err
	}
	temp, err := newTempFolder()
	if err != nil {
		return nil, fmt.Errorf("cannot make the sandbox's temp folder: %w; set TMPDIR to a folder that the bridge may write", err)
	}
	allowed.Read = slices.Concat(allowed.Read, resolved(c.Read...))
	allowed.Write = slices.Concat(allowed.Write, resolved(c.Write...), resolved(string(temp)))
	allowed.Offline = c.Server.Wasm != "" && len(c.Server.Sandbox.Connect) == 0
	endNetwork := func() {}
	if !c.Server.Confined && c.Server.Sandbox.GrantsByHost() {
		abi, _ := llsys.LandlockGetABIVersion() // checkSystem has read it
		allowed.Network, allowed.NoUnixSockets = planNetwork(c.Server.Sandbox.Connect), abi < unixSocketABI
		endNetwork, err = c.isolate(cmd)
	}
	if err != nil {
		temp.remove()
		return nil, fmt.Errorf("cannot make the sandbox's network: %w", err)
	}
	encoded, _ := json.Marshal(allowed) // a plain struct
	if len(encoded) > maxPolicy {
		endNetwork()
		temp.remove()
		return nil, errors.New("a folder of the server's holds the bridge's own files among thousands of others: keep the two apart")
	}
	cmd.Env = temp.environ(cmd.Env, c.Server)
	for i, pair := range cmd.Env {
		cmd.Env[i] = serverEnvPrefix + pair
	}
	cmd.Path, cmd.Args = selfPath, append([]string{"bridge", ShimArgument, string(encoded)}, cmd.Args...)
	return func() {
		endNetwork()
		temp.remove()
	}, nil
}

func resolved(paths ...string) (targets []string) {
	for _, path := range paths {
		target, _ := follow(absolute(path))
		targets = append(targets, target)
	}
	return targets
}

func (c Confinement) plan(cmd *exec.Cmd) (policy, error) {
	if !c.Server.Confined {
		return plan(cmd, c.Server, c.private())
	}
	for _, database := range ReachOf(c.Server).Cramped() {
		if !exists(database) {
			return policy{}, errors.New("its new database " + CrampedAdvice)
		}
	}
	env, err := uvEnv(cmd.Path, cmd.Args[1:], cmd.Dir)
	if err != nil {
		return policy{}, err
	}
	cmd.Env = append(cmd.Env, env...)
	return planByDefault(cmd, c.Server, c.Settings), nil
}

// private is what an explicit sandbox may not grant.
func (c Confinement) private() Private {
	hidden := PrivatePaths(c.Settings, c.Server)
	if c.Server.ManyUsers {
		hidden.addFolder("servers' temp folders", tempPrefix())
	}
	return hidden
}

// Check reports why Wrap would refuse the system or the grants, and starts no server.
func (c Confinement) Check() error {
	if err := c.checkSystem(); err != nil || c.Server.Confined {
		return err
	}
	_, err := granted(c.Server.Sandbox, c.private())
	return err
}

func (c Confinement) checkSystem() error {
	if c.Server.Confined {
		return checkFileRules(llsys.LandlockGetABIVersion())
	}
	if err := checkKernel(); err != nil || !c.Server.Sandbox.GrantsByHost() {
		return err
	}
	return checkNamespaces()
}

func checkFileRules(_ int, err error) error {
	if err != nil {
		return fmt.Errorf("this kernel cannot confine it, which takes Linux 5.13 or later with Landlock (%w): %s", err, config.OptOut)
	}
	return nil
}

func checkKernel() error {
	if err := enforceable(llsys.LandlockGetABIVersion()); err != nil {
		return fmt.Errorf("cannot enforce the sandbox: %w; or set `sandbox: false` to run the server unconfined", err)
	}
	return nil
}

func enforceable(abi int, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("this kernel offers no Landlock (%w): "+
			"use Linux 6.7 or later, with landlock in its lsm= list and allowed by any container's seccomp profile", err)
	case abi < networkABI:
		return fmt.Errorf("this kernel has Landlock ABI %d, which cannot restrict TCP: use Linux 6.7 or later", abi)
	case auditArch() == 0:
		return fmt.Errorf("there is no system call filter for %s: use amd64 or arm64", runtime.GOARCH)
	}
	return nil
}

package connect

import (
	"context"
	"errors"
	"os/exec"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/packages"
	"mcpbridge/bridge/connect/process"
	"mcpbridge/bridge/servers/launch"
)

// startCommand starts a server's command, or its package's program in place of a launcher.
func (c *Connector) startCommand(ctx context.Context, settings *config.Settings, request launch.Spec) (*process.Process, error) {
	server := request.Server
	spec := process.Spec{
		Command: server.Command, Args: server.Args, Env: server.Environ(), Dir: server.Cwd,
		Stderr: request.Stderr, MaxMemory: int64(server.MaxMemory),
	}
	wanted, isPackage := c.packageOf(settings, request.Configured, nil)
	if !isPackage {
		spec.Wrap = c.wrapper(settings, request)
		return c.launcher.Start(spec)
	}
	install, err := c.packages.Acquire(ctx, wanted)
	if failure, ok := errors.AsType[*packages.InstallerError](err); ok {
		request.Stderr(failure.Cause)
	}
	if err != nil {
		return nil, err
	}
	install.Rewrite(&spec, wanted.Line, server, request.Report)
	spec.Wrap = c.wrapper(settings, request, install.Dir)
	child, err := c.launcher.Start(spec)
	if err != nil {
		c.packages.Release(install)
		return nil, err
	}
	go func() {
		_ = child.Wait() // its transport reports how it ended
		c.packages.Release(install)
	}()
	return child, nil
}

// wrapper is nil for a server that is not confined.
func (c *Connector) wrapper(settings *config.Settings, request launch.Spec, readable ...string) func(*exec.Cmd) (func(), error) {
	if request.Server.Sandbox == nil && !request.Server.Confined {
		return nil
	}
	confinement := c.confinement(settings, request)
	confinement.Read = readable
	return confinement.Wrap
}

func (c *Connector) packageOf(settings *config.Settings, server *config.Server, progress func(string)) (packages.Request, bool) {
	if progress == nil {
		progress = func(text string) { c.log.Info(text, "server", server.Name) }
	}
	request := packages.Request{Line: packages.LineOf(settings, server), Server: server, Settings: settings, Progress: progress}
	return request, request.Line != nil
}

// UpdatePackage installs a server's package, or looks it up again, and reports whether a new install has replaced the old.
// It does nothing for a server that runs as it is written. With a nil progress, the steps go to the log.
func (c *Connector) UpdatePackage(
	ctx context.Context, settings *config.Settings, server *config.Server, progress func(string),
) (isReplaced bool, err error) {
	request, isPackage := c.packageOf(settings, server, progress)
	if !isPackage {
		return false, nil
	}
	isReplaced, err = c.packages.Update(ctx, request)
	if err != nil {
		return isReplaced, errors.New(packages.Explain(err))
	}
	return isReplaced, nil
}

// PackageVersion is the name and version of a server's installed package. Both are empty if it has none.
func (c *Connector) PackageVersion(settings *config.Settings, server *config.Server) (name, version string) {
	return c.packages.Version(settings, server)
}

// PackageWasAwaited reports whether a server has had to wait for an install.
func (c *Connector) PackageWasAwaited(server *config.Server) bool {
	return c.packages.WasAwaited(server)
}

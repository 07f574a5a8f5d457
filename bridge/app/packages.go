package app

import (
	"context"

	"mcpbridge/bridge/config"
)

// Packages keeps the packages that the servers' npx and uvx lines name.
type Packages interface {
	UpdatePackage(ctx context.Context, settings *config.Settings, server *config.Server, progress func(string)) (bool, error)
	PackageVersion(*config.Settings, *config.Server) (name, version string)
	PackageWasAwaited(*config.Server) bool
}

// serverPackages gives the supervisor the Packages under the current settings.
type serverPackages struct{ app *App }

func (p serverPackages) Update(ctx context.Context, server *config.Server) (bool, error) {
	return p.app.Packages.UpdatePackage(ctx, p.app.Directory.Settings(), server, nil)
}

func (p serverPackages) Version(server *config.Server) (name, version string) {
	return p.app.Packages.PackageVersion(p.app.Directory.Settings(), server)
}

func (p serverPackages) WasAwaited(server *config.Server) bool {
	return p.app.Packages.PackageWasAwaited(server)
}

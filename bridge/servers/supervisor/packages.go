package supervisor

import (
	"context"
	"time"

	"mcpbridge/bridge/config"
)

// untilCallsEnd is a drain timeout that no call outlasts.
const untilCallsEnd = 24 * time.Hour

// Packages keeps what the servers' npx and uvx lines name.
type Packages interface {
	// Update installs a server's package or looks it up again, and reports whether a new install has replaced the old.
	Update(context.Context, *config.Server) (isReplaced bool, err error)
	// Version is empty for a server that has no install.
	Version(*config.Server) (name, version string)
	// WasAwaited reports whether a start of the server has had to wait for an install.
	WasAwaited(*config.Server) bool
}

// noPackages is for a bridge that leaves them as they are.
type noPackages struct{}

func (noPackages) Update(context.Context, *config.Server) (bool, error) { return false, nil }
func (noPackages) Version(*config.Server) (string, string)              { return "", "" }
func (noPackages) WasAwaited(*config.Server) bool                       { return false }

// Package is the name and version of the server's installed package. Both are empty if it has none.
func (s *Server) Package() (name, version string) { return s.packages.Version(s.Config) }

// IsInstalling reports whether the server's first start is under way, and includes the install of its package.
func (s *Server) IsInstalling() bool { return !s.Lists.IsSettled() && s.packages.WasAwaited(s.Config) }

// updateInBackground runs while the installed version serves. A new one replaces the processes, so that the lists are those of its code.
func (s *Server) updateInBackground() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-s.retired:
			cancel()
		case <-ctx.Done():
		}
	}()
	isReplaced := s.updatePackage(ctx)
	if isReplaced && ctx.Err() == nil {
		_, version := s.Package()
		_ = s.restart(ctx, "restarting with version "+version, untilCallsEnd) // a start that fails is reported as any other
	}
}

// updateForRestart waits for the update no longer than for a start. One that ends later restarts the server again.
func (s *Server) updateForRestart(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, s.Config.StartTimeout)
	defer cancel()
	s.updatePackage(limited)
	if limited.Err() != nil {
		go s.updateInBackground()
	}
}

func (s *Server) updatePackage(ctx context.Context) (isReplaced bool) {
	isReplaced, err := s.packages.Update(ctx, s.Config)
	if _, installed := s.Package(); err != nil && ctx.Err() == nil && installed != "" { // with none, the start fails and says why
		s.output.Report("version " + installed + " stays in use: " + err.Error())
	}
	return isReplaced
}

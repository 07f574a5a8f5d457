package api

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"mcpbridge/api/admin"
	"mcpbridge/api/forward"
	"mcpbridge/api/httpio"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage/redis"
)

// flushWithin is how long the last replies have to reach their clients, however little is left of drainTimeout.
const flushWithin = 5 * time.Second

// Server is a running bridge with its ports.
type Server struct {
	App *app.App

	listener *httpio.Listener
	identity identity
	routes   *routes
	// nodes and forwarder are nil for a bridge that runs alone.
	nodes     *redis.Cluster
	forwarder *forward.Forwarder
	opened    app.Closers
}

// Start binds the ports and starts the bridge behind them. Serve and Shutdown must follow.
func Start(ctx context.Context, settings *config.Settings, log *slog.Logger) (*Server, error) {
	s := &Server{}
	if err := s.open(ctx, settings, log); err != nil {
		s.opened.Close()
		return nil, err
	}
	return s, nil
}

// open starts the tool servers last, once little else can fail.
func (s *Server) open(ctx context.Context, settings *config.Settings, log *slog.Logger) (err error) {
	s.listener, err = listen(settings, log)
	if err != nil {
		return err
	}
	parts, err := app.OpenParts(settings, log, &s.opened)
	if err != nil {
		return err
	}
	s.nodes, err = app.OpenCluster(ctx, settings, log, &s.opened)
	switch {
	case err != nil:
	case s.nodes != nil:
		parts.Database = func() (app.Database, error) { return s.nodes, nil }
		parts.Storage, err = app.InRedis(ctx, settings, s.nodes)
	case settings.KeepCalls == "disk":
		parts.Storage, err = app.InStateFolder(ctx, settings, &s.opened)
	}
	if err != nil {
		return err
	}
	if parts.Storage.Check != nil {
		s.opened.Add(parts.Stores.Watch("calls.db", parts.Storage.Check))
	}
	if s.nodes != nil {
		parts.Stores.Include(s.nodes.Up)
		s.forwarder = forward.New(s.nodes, parts.Storage.Secret, log)
		parts.Storage.Members = s.forwarder
	}
	parts.URL = cmp.Or(settings.PublicURL, s.URL())
	roles := func() map[string]config.Access { return s.App.Directory.Settings().Roles }
	if err := s.identity.open(ctx, settings, parts, roles, &s.opened); err != nil {
		return err
	}
	var adminPort *admin.Server
	if settings.Admin.Listen != "" {
		adminPort, err = admin.Listen(settings, log)
		if err != nil {
			return err
		}
		s.opened.Add(adminPort.Close)
	}
	s.App, err = app.Start(settings, parts)
	if err != nil {
		return err
	}
	err = s.identity.openUserTokens(ctx, s.App, &s.opened)
	if s.nodes != nil && err == nil {
		err = s.nodes.Join(ctx, nodeAddress(settings, s.listener), s.App.Jobs)
	}
	if err != nil {
		s.App.Close()
		return err
	}
	s.routes = newRoutes(s.App, s.identity, s.nodes, s.forwarder)
	if adminPort != nil {
		log.Info("the admin listener is at " + adminPort.URL())
		go adminPort.Serve(s.App, s.identity.auth)
	}
	return nil
}

// URL is where a person on this machine reaches the main port.
func (s *Server) URL() string { return s.listener.URL() }

// Serve answers requests until Shutdown.
func (s *Server) Serve() error { return s.listener.Serve(s.routes.echo) }

// Apply takes up settings that config.Settings.Reload gave. With an error nothing changes.
func (s *Server) Apply(settings *config.Settings) error {
	if err := s.App.Apply(settings); err != nil {
		return err
	}
	s.identity.auth.Apply(settings.Auth)
	s.routes.guards.Site.Apply(settings)
	return nil
}

// Shutdown lets the calls in flight finish until ctx ends, and then stops everything.
func (s *Server) Shutdown(ctx context.Context) {
	if s.nodes != nil {
		s.nodes.Drain(ctx)
	}
	s.App.Drain(ctx)
	s.App.Close()
	if s.nodes != nil {
		s.App.Affinity.Leave(ctx)
	}
	s.routes.streams.Close()
	// Replies may still be on their way to slow clients, and calls that this node has passed on may be running elsewhere.
	s.listener.Shutdown(ctx, flushWithin)
	s.opened.Close()
}

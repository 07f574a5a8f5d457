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
	*Handler

	listener *httpio.Listener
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
	var adminPort *admin.Server
	if settings.Admin.Listen != "" {
		adminPort, err = admin.Listen(settings, log)
		if err != nil {
			return err
		}
		s.opened.Add(adminPort.Close)
	}
	s.Handler, err = newHandler(ctx, settings, parts, s.nodes, s.forwarder, &s.opened)
	if err != nil {
		return err
	}
	if s.nodes != nil {
		err = s.nodes.Join(ctx, nodeAddress(settings, s.listener), s.App.Jobs)
	}
	if err != nil {
		s.App.Close()
		return err
	}
	if adminPort != nil {
		log.Info("the admin listener is at " + adminPort.URL())
		go adminPort.Serve(s.App, s.identity.auth)
	}
	return nil
}

// URL is where a person on this machine reaches the main port.
func (s *Server) URL() string { return s.listener.URL() }

// Serve answers requests until Shutdown.
func (s *Server) Serve() error { return s.listener.Serve(s.Handler) }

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
	s.EndStreams()
	// Replies may still be on their way to slow clients, and calls that this node has passed on may be running elsewhere.
	s.listener.Shutdown(ctx, flushWithin)
	s.opened.Close()
}

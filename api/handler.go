package api

import (
	"context"
	"net/http"

	"mcpbridge/api/forward"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage/redis"
)

// Handler is a running bridge behind its routes, with no port.
type Handler struct {
	App *app.App

	identity identity
	routes   *routes
}

// NewHandler starts a bridge that runs alone. To stop it, call App.Close and EndStreams, and close what was opened.
func NewHandler(ctx context.Context, settings *config.Settings, parts app.Parts, opened *app.Closers) (*Handler, error) {
	return newHandler(ctx, settings, parts, nil, nil, opened)
}

// newHandler starts the tool servers last, once little else can fail.
func newHandler(
	ctx context.Context, settings *config.Settings, parts app.Parts, nodes *redis.Cluster, forwarder *forward.Forwarder,
	opened *app.Closers,
) (_ *Handler, err error) {
	h := &Handler{}
	roles := func() map[string]config.Access { return h.App.Directory.Settings().Roles }
	if err := h.identity.open(ctx, settings, parts, roles, opened); err != nil {
		return nil, err
	}
	h.App, err = app.Start(settings, parts)
	if err != nil {
		return nil, err
	}
	if err := h.identity.openUserTokens(ctx, h.App); err != nil {
		h.App.Close()
		return nil, err
	}
	h.routes = newRoutes(h.App, h.identity, nodes, forwarder)
	return h, nil
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.routes.echo.ServeHTTP(w, r) }

// Apply takes up settings that config.Settings.Reload gave. With an error nothing changes.
func (h *Handler) Apply(settings *config.Settings) error {
	if err := h.App.Apply(settings); err != nil {
		return err
	}
	h.identity.auth.Apply(settings.Auth)
	h.routes.guards.Site.Apply(settings)
	return nil
}

// EndStreams ends the open streams and sessions, which would keep an http.Server from shutting down.
func (h *Handler) EndStreams() { h.routes.streams.Close() }

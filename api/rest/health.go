package rest

import (
	"net/http"
	"runtime/debug"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/storage/redis"
	"mcpbridge/bridge/version"
	"mcpbridge/bridge/wire/rawjson"
)

// Health tells whether the bridge can serve.
type Health struct {
	Check   *bridge.HealthCheck
	Servers Servers
	Site    *guard.Site
	// Cluster is nil for a bridge that runs alone.
	Cluster *redis.Cluster
}

// Mount adds the routes.
func (h Health) Mount(e *echo.Echo, guards *guard.Guards) {
	e.Match(getOrHead, guard.HealthPath, h.health, guards.For(guard.Needs{Open: true, SkipLoadLimit: true})...)
}

// HealthDocument is the state of the bridge.
type HealthDocument struct {
	Status    string `json:"status" validate:"required" enums:"healthy,degraded,unhealthy"`
	Transport string `json:"transport" validate:"required" enums:"http"`
	// While a database is full, damaged or out of reach, the status is degraded. The log says why.
	Storage string `json:"storage,omitzero" enums:"failing"`
	// In a cluster only. While Redis is down the status is degraded, and what depends on it gets 503.
	Redis string `json:"redis,omitzero" enums:"up,down"`
	// With a tool registry only. While it is down the status is degraded, and the known tools stay.
	Registry string `json:"registry,omitzero" enums:"up,down"`
	// The rest is for callers who are let in.
	Version string         `json:"version,omitzero"`
	Servers []ServerStatus `json:"servers,omitzero"`
	// Module versions.
	Dependencies map[string]string `json:"dependencies,omitzero"`
} // @name Health

// health reports whether the bridge can serve.
//
//	@Summary     Health
//	@Description 503 when no server is usable, while the audit ledger cannot be written, before the first start has settled, \
//	@Description and while shutting down.
//	@ID          bridge:health
//	@Tags        Status
//	@Success     200 {object} HealthDocument
//	@Failure     503 {object} HealthDocument
//	@x-open      true
//	@Router      /health [get]
func (h Health) health(c echo.Context) error {
	state := h.Check.Health()
	health := HealthDocument{Status: string(state), Transport: "http", Registry: h.Check.Registry()}
	switch {
	case h.Cluster == nil:
	case h.Cluster.Up():
		health.Redis = "up"
	default:
		health.Redis = "down"
	}
	if storage := h.Check.Storage(); storage != "up" {
		health.Storage = storage
	}
	// This route skips the Host check, so a rebound page must learn nothing more from it.
	if guard.Caller(c).Principal != nil && h.Site.AcceptsHost(c.Request().Host) {
		health.Version = version.Number
		health.Servers = h.Servers.statuses(c)
		health.Dependencies = dependencies()
	}
	if state == bridge.Unhealthy {
		c.Response().Header().Set("Retry-After", "1")
		return replyFresh(c, http.StatusServiceUnavailable, rawjson.Marshal(health))
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(health))
}

func dependencies() map[string]string {
	versions := map[string]string{}
	if build, ok := debug.ReadBuildInfo(); ok {
		versions["go"] = build.GoVersion
		for _, module := range build.Deps {
			versions[module.Path] = module.Version
		}
	}
	return versions
}

package rest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/observe/telemetry"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// digestSalt keeps a stream's short id from being found by trying.
var digestSalt = rand.Text()

// Metrics serves the counters, as far as they are the caller's to see.
type Metrics struct {
	Directory *bridge.Directory
	Counters  *telemetry.Metrics
	Servers   Servers
	Hub       *sse.Hub
	Tenancy   bool
}

// Mount adds the routes.
func (h Metrics) Mount(e *echo.Echo, guards *guard.Guards) {
	e.Match(getOrHead, "/metrics", h.metrics, guards.For(guard.Needs{SkipLoadLimit: true})...)
}

// MetricsDocument is the JSON form of /metrics.
type MetricsDocument struct {
	HTTP        telemetry.HTTPSummary `json:"http" validate:"required"`
	Connections ConnectionMetrics     `json:"connections" validate:"required"`
	// By name, for each tool that has been called.
	Tools   map[string]telemetry.ToolSummary `json:"tools" validate:"required"`
	Servers []ServerStatus                   `json:"servers" validate:"required"`
} // @name Metrics

// ConnectionMetrics counts the open event streams.
type ConnectionMetrics struct {
	Active int `json:"active_sse_connections" validate:"required"`
	// Short digests, except for admins: an id is enough to read a stream among callers who share a token.
	IDs []string `json:"connection_ids" validate:"required"`
} // @name ConnectionMetrics

// metrics reports the counters.
//
//	@Summary     Metrics
//	@Description JSON, or Prometheus text when `Accept` or `format` asks for it.
//	@ID          bridge:metrics
//	@Tags        Status
//	@Produce     json,plain
//	@Param       format query string false "The format" Enums(json, prometheus)
//	@Success     200 {object} MetricsDocument
//	@Router      /metrics [get]
func (h Metrics) metrics(c echo.Context) error {
	caller := guard.Caller(c)
	if wantsPrometheus(c.QueryParam("format"), c.Request().Header.Get("Accept")) {
		// Its labels name every server and tool.
		local := &bridge.Caller{Principal: auth.Local()}
		if !caller.Principal.Admin && (h.Tenancy || h.Directory.Routing().View(caller) != h.Directory.Routing().View(local)) {
			return fault.New(fault.Forbidden, "the Prometheus form is for admins, and for callers who may use every tool")
		}
		h.Counters.Prometheus().ServeHTTP(c.Response(), c.Request())
		return nil
	}
	metrics := MetricsDocument{HTTP: h.Counters.HTTP(), Tools: h.Counters.Tools(), Servers: h.Servers.statuses(c)}
	if !caller.Principal.Admin {
		if h.Tenancy {
			metrics.HTTP = telemetry.HTTPSummary{} // it counts every organisation's requests
		}
		visible := map[string]bool{}
		for _, tool := range h.Directory.Routing().View(caller).Items(catalog.Tools) {
			// The counts of a tool that organisations share are partly the others'.
			visible[tool.FullName] = !h.Tenancy || tool.Org != "" || tool.Server.Org != ""
		}
		maps.DeleteFunc(metrics.Tools, func(name string, _ telemetry.ToolSummary) bool { return !visible[name] })
	}
	for _, stream := range h.Hub.Open() {
		if !caller.Principal.SameOrg(stream.Owner) {
			continue
		}
		id := stream.ID
		if !caller.Principal.Admin {
			digest := sha256.Sum256([]byte(digestSalt + id))
			id = hex.EncodeToString(digest[:4])
		}
		metrics.Connections.IDs = append(metrics.Connections.IDs, id)
	}
	slices.Sort(metrics.Connections.IDs)
	metrics.Connections.Active = len(metrics.Connections.IDs)
	return reply(c, http.StatusOK, rawjson.Marshal(metrics))
}

func wantsPrometheus(format, accept string) bool {
	if format != "" {
		return format == "prometheus"
	}
	// axios asks for "application/json, text/plain, */*".
	return !strings.Contains(accept, "application/json") &&
		(strings.Contains(accept, "text/plain") || strings.Contains(accept, "openmetrics"))
}

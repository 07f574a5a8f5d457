package rest

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/wire/rawjson"
)

// Servers serves the state of the tool servers.
type Servers struct {
	Directory *bridge.Directory
	Auth      *auth.Authenticator
}

// Mount adds the routes.
func (h Servers) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	e.Match(getOrHead, "/servers", h.servers, guards.For(guard.Needs{OwnerNode: ownerNode})...)
}

// ServerList is the reply of /servers.
type ServerList struct {
	Servers []ServerStatus `json:"servers" validate:"required"`
} // @name ServerList

// ServerStatus is the state of one tool server.
type ServerStatus struct {
	Name  string `json:"name" validate:"required"`
	State string `json:"state" validate:"required" enums:"starting,ready,degraded,restarting,failed,idle,disabled"`
	// The MCP revision that it speaks.
	Protocol *string `json:"protocol" validate:"required" extensions:"x-nullable"`
	Tools    int     `json:"tools" validate:"required"`
	Restarts int     `json:"restarts" validate:"required"`
	// The package that the bridge has installed for its npx or uvx line.
	Package string `json:"package,omitempty"`
	// The version of that package.
	Version string `json:"version,omitempty"`
	// How many users' processes fail to start: for admins.
	Failing int `json:"failing,omitzero"`
	// Why it last ended, or failed to start.
	LastExit    *string `json:"last_exit" validate:"required" extensions:"x-nullable"`
	NextRestart *string `json:"next_restart" validate:"required" format:"date-time" extensions:"x-nullable"`
	// What is left out of its lists and why, and the overrides that do not fit them.
	Problems []string `json:"problems,omitempty"`
	// Its last lines of diagnostics: for admins, or for anyone when auth is off.
	Stderr []string `json:"stderr,omitempty"`
} // @name ServerStatus

// servers lists the tool servers.
//
//	@Summary     List the servers
//	@ID          bridge:listServers
//	@Tags        Status
//	@Success     200 {object} ServerList
//	@Router      /servers [get]
func (h Servers) servers(c echo.Context) error {
	return reply(c, http.StatusOK, rawjson.Marshal(ServerList{Servers: h.statuses(c)}))
}

func (h Servers) statuses(c echo.Context) []ServerStatus {
	statuses := []ServerStatus{}
	routing := h.Directory.Routing()
	for _, server := range routing.Statuses(guard.Caller(c)) {
		status := ServerStatus{
			Name: server.Name, State: string(server.State), Protocol: orNil(server.Protocol),
			Tools: server.Tools, Restarts: server.Restarts, LastExit: orNil(server.LastExit), Problems: server.Problems,
		}
		if running := routing.ServerNamed(server.Name); running != nil {
			status.Package, status.Version = running.Package()
		}
		if !server.NextRestart.IsZero() {
			status.NextRestart = new(server.NextRestart.UTC().Format(time.RFC3339Nano))
		}
		if guard.Caller(c).Principal.Admin || !h.Auth.Enabled() {
			status.Stderr, status.LastExit, status.Failing = server.Stderr, orNil(server.ExplainedExit()), server.Failing
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

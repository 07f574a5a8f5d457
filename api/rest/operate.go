package rest

import (
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/access/accounts"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// Operate lets an operator run one server without touching the rest.
type Operate struct {
	Servers  Servers
	Accounts *accounts.Accounts
	Hub      *sse.Hub
	// Node and Peers are set in a cluster.
	Node  string
	Peers Peers
}

// Mount adds the routes.
func (h Operate) Mount(e *echo.Echo, guards *guard.Guards) {
	guarded := append(guards.For(guard.Needs{NoImpersonation: true}), guard.Check(h.requireOperator),
		guard.NarrowToServer(h.Servers.Directory))
	e.POST("/servers/:server/restart", h.restart, guarded...)
	e.DELETE("/servers/:server/registration", h.resetRegistration, guarded...)
	e.GET("/servers/:server/logs", h.logs, guarded...)
}

func (h Operate) requireOperator(c echo.Context) error {
	if h.Servers.Auth.Enabled() && !guard.Caller(c).Principal.Admin {
		return fault.New(fault.Forbidden, "only the admin token may restart a server, reset its registration or read its log")
	}
	return nil
}

func (h Operate) server(c echo.Context) (*supervisor.Server, error) {
	routing := h.Servers.Directory.Routing()
	return routing.ServerNamed(guard.Caller(c).Server), routing.CheckServer(guard.Caller(c))
}

// resetRegistration forgets the bridge's client at a server's provider.
//
//	@Summary     Register afresh with a server's OAuth provider
//	@Description The next sign-in registers a new client. Accounts that exist are kept. For admins.
//	@ID          bridge:resetRegistration
//	@Tags        Accounts
//	@Param       name path string true "The server's name"
//	@Success     204 "The registration is forgotten"
//	@Failure     403,404,503 {object} Problem
//	@Router      /servers/{name}/registration [delete]
func (h Operate) resetRegistration(c echo.Context) error {
	server, err := h.server(c)
	if err != nil {
		return err
	}
	if err := h.Accounts.ResetRegistration(c.Request().Context(), server.Config); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// RestartedServer is the reply of /servers/{name}/restart.
type RestartedServer struct {
	ServerStatus
	// In a cluster only: the nodes on which it has restarted.
	Nodes []string `json:"nodes,omitempty"`
} // @name RestartedServer

// restart drains one server and starts it again.
//
//	@Summary     Restart a server
//	@Description Its calls in flight have `drainTimeout` to finish. The reply comes when it has started again. For admins. \
//	@Description In a cluster it restarts on every node, and a 503 names those where that failed.
//	@ID          bridge:restartServer
//	@Tags        Status
//	@Param       name path string true "The server's name"
//	@Success     200 {object} RestartedServer
//	@Failure     403,404,409,503 {object} Problem
//	@Router      /servers/{name}/restart [post]
func (h Operate) restart(c echo.Context) error {
	server, err := h.server(c)
	if err != nil {
		return err
	}
	fromPeers := askPeers[ServerStatus](c, h.Peers)
	status, err := h.restartHere(c, server)
	peers := fromPeers()
	if len(peers) == 0 && err != nil {
		return err
	}
	restarted := RestartedServer{ServerStatus: status}
	var failures []string
	for _, result := range append(peers, nodeResult[ServerStatus]{node: h.Node, err: err}) {
		if result.err != nil {
			failures = append(failures, "node "+result.node+": "+result.err.Error())
		} else if result.node != "" {
			restarted.Nodes = append(restarted.Nodes, result.node)
		}
	}
	if failures != nil {
		return fault.New(fault.ServerUnavailable, "server %q has restarted on %d of %d nodes; %s",
			server.Config.Name, len(restarted.Nodes), len(peers)+1, strings.Join(failures, "; "))
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(restarted))
}

func (h Operate) restartHere(c echo.Context, server *supervisor.Server) (ServerStatus, error) {
	err := server.Restart(c.Request().Context(), h.Servers.Directory.Settings().DrainTimeout)
	statuses := h.Servers.statuses(c)
	switch {
	case errors.Is(err, instance.ErrRetired) || len(statuses) == 0:
		return ServerStatus{}, fault.New(fault.Conflict, "a reload has just replaced or removed that server")
	case fault.Is(err, fault.ServerUnavailable) && statuses[0].LastExit != nil:
		return ServerStatus{}, fault.New(fault.ServerUnavailable, "server %q did not start: %s", server.Config.Name, *statuses[0].LastExit)
	}
	return statuses[0], err
}

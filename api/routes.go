package api

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/forward"
	"mcpbridge/api/functions"
	"mcpbridge/api/guard"
	"mcpbridge/api/mcp/httpsse"
	"mcpbridge/api/mcp/streamable"
	"mcpbridge/api/rest"
	"mcpbridge/api/web"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/observe/telemetry"
	"mcpbridge/bridge/storage/redis"
)

// routes is the main port's Echo, with its guards and handlers.
type routes struct {
	echo   *composed
	guards *guard.Guards
	// streams ends the open streams and sessions, which would keep an http.Server from shutting down.
	streams app.Closers
}

func newRoutes(a *app.App, id identity, nodes *redis.Cluster, forwarder *forward.Forwarder) *routes {
	settings := a.Directory.Settings()
	guards := guard.New(settings, id.auth, a.Links, a.Log)
	r := &routes{guards: guards}

	front := []echo.MiddlewareFunc{
		guard.Observe(a.Metrics.Request, a.Log), guard.Recover(a.Log), guard.TrimSlash, guard.Headers(settings.PublicURL),
	}
	var ownerNode forward.Affinity
	var peers rest.Peers
	users := rest.Users{App: a, Tokens: id.tokens}
	if nodes != nil {
		ownerNode, peers = forwarder.Affinity(a.Affinity), forwarder
		users.OwnerNode, users.Announce = ownerNode.User, forwarder.Announce
		front = append(front, forwarder.RefuseMisdirected, forwarder.AnswerPeers(a.Affinity), forwarder.HearAnnouncements(users.Announced))
		r.streams.Add(forwarder.EndStreams)
	}
	r.echo = compose(append(front, guards.Site.Guard)...)
	e := r.echo.Echo
	e.HTTPErrorHandler = rest.Errors{OAuth: id.oauth}.Write

	// Each resource adds its routes, which stand beside their handlers.
	rest.Tools{Directory: a.Directory, Expect: a.Expect}.Mount(e, guards, ownerNode.List)
	rest.ToolCalls{Gateway: a.Gateway, Jobs: a.Jobs, Hub: a.Events, Directory: a.Directory}.Mount(e, guards, ownerNode.Process)
	rest.Calls{Jobs: a.Jobs}.Mount(e, guards, ownerNode.Call)
	folders := rest.Files{FileLinks: a.FileLinks, Gateway: a.Gateway}
	folders.Mount(e, guards, ownerNode.List)
	rest.Me{Folders: a.Users.Folders, OAuth: id.issuer}.Mount(e, guards)
	rest.Content{Jobs: a.Jobs, Gateway: a.Gateway, Files: folders, LinkNode: ownerNode.Link}.Mount(e, guards, ownerNode.Call)
	rest.Resources{Gateway: a.Gateway, Directory: a.Directory}.Mount(e, guards, ownerNode)
	rest.Prompts{Gateway: a.Gateway, Directory: a.Directory}.Mount(e, guards, ownerNode)
	events := rest.Events{Notifier: a.Notifier, Hub: a.Events, Links: a.Links, Directory: a.Directory, PublicURL: settings.PublicURL}
	events.Mount(e, guards, ownerNode.List)
	rest.Keys{Ring: id.keys, Auth: id.auth, Settings: a.Directory.Settings, InCluster: nodes != nil}.Mount(e, guards)
	users.Mount(e, guards)
	rest.Accounts{Accounts: a.Accounts, Directory: a.Directory, Site: guards.Site, OAuth: id.issuer}.Mount(e, guards, ownerNode.List)
	servers := rest.Servers{Directory: a.Directory, Auth: id.auth}
	servers.Mount(e, guards, ownerNode.Status)
	rest.Operate{Servers: servers, Accounts: a.Accounts, Hub: a.Events, Node: string(a.Node), Peers: peers}.Mount(e, guards)
	rest.Health{Check: a.Health, Servers: servers, Site: guards.Site, Cluster: nodes}.Mount(e, guards)
	tenancy := settings.Tenancy.Enabled
	rest.Metrics{Directory: a.Directory, Counters: a.Metrics, Servers: servers, Hub: a.Events, Tenancy: tenancy}.Mount(e, guards)
	rest.OpenAPI{Directory: a.Directory, Auth: id.auth, PublicURL: settings.PublicURL, Tenancy: tenancy}.Mount(e, guards, ownerNode.List)
	forModels := functions.Handler{
		Gateway: a.Gateway, Directory: a.Directory, Jobs: a.Jobs, Folders: a.Users.Folders,
		Auth: id.auth, PublicURL: settings.PublicURL, Expect: a.Expect,
	}
	forModels.Mount(e, guards, ownerNode)
	older := httpsse.NewHandler(a)
	older.Mount(e, guards, ownerNode.SSE)
	mcp := streamable.NewHandler(a)
	mcp.Mount(e, guards, ownerNode.MCP)

	open := guards.For(guard.Needs{Open: true})
	for path, page := range web.Routes() {
		e.Match([]string{http.MethodGet, http.MethodHead}, path, echo.WrapHandler(page), open...)
	}
	e.GET("/app-frame", echo.WrapHandler(web.AppFrame(a.URL)), open...)
	addOpen := func(handlers map[string]http.Handler) {
		for route, handler := range handlers {
			method, path, _ := strings.Cut(route, " ")
			e.Add(method, path, echo.WrapHandler(handler), open...)
		}
	}
	if id.oauth != nil {
		addOpen(id.oauth.Routes())
	}
	if id.issuer != nil {
		addOpen(id.issuer.Routes())
	}

	gauge := func(name, help string, count func() int) {
		a.Metrics.Gauge(name, help, nil, func(sample telemetry.Sample) { sample(float64(count())) })
	}
	gauge("bridge_event_streams", "Open event streams.", func() int { return len(a.Events.Open()) })
	gauge("bridge_mcp_sessions", "Open handshake sessions.", mcp.Sessions)
	r.streams.Add(mcp.Close)
	r.streams.Add(older.Close)
	r.streams.Add(a.Events.Close)
	return r
}

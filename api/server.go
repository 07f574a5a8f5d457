package api

import (
	"crypto/rand"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/httpio"
	"mcpbridge/api/mcphttp"
	"mcpbridge/api/oauth"
	"mcpbridge/api/web"
	"mcpbridge/bridge"
	"mcpbridge/bridge/auth"
	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/keys"
	"mcpbridge/bridge/store"
	"mcpbridge/sse"
)

// Identity is the ways in which callers prove who they are. Keys and OAuth are nil when they are off.
type Identity struct {
	Auth  *auth.Authenticator
	Keys  *keys.Ring
	OAuth *oauth.Server
	// Tables holds the stream tickets.
	Tables store.Tables
}

// Server answers HTTP requests. It is safe for concurrent use.
type Server struct {
	router   *echo.Echo
	gateway  *bridge.Gateway
	events   *sse.Hub
	mcp      *mcphttp.Handler
	identity Identity
	auth     *auth.Authenticator
	tickets  *auth.Tickets
	log      *slog.Logger
	// settings are those of the start. What a reload may change is in sites and auth.
	settings *config.Settings
	sites    atomic.Pointer[sites]

	requests, streams, bodyBytes *httpio.Slots
	// noTools is the catalogue of a caller who is not let in.
	noTools       *catalog.Catalog
	digestSalt    string
	requestPrefix string
	lastRequest   atomic.Uint64
}

// NewServer serves a gateway. events is the hub that the gateway publishes to.
func NewServer(settings *config.Settings, gateway *bridge.Gateway, events *sse.Hub, identity Identity, log *slog.Logger) *Server {
	bodyBudget := max(sharedBodyBytes, settings.MaxBody)
	s := &Server{
		router: echo.New(), gateway: gateway, events: events, identity: identity, auth: identity.Auth, log: log, settings: settings,
		requests:  httpio.NewSlots(int64(settings.MaxInflight), "%d requests are in flight: try again, or raise --max-inflight", settings.MaxInflight),
		streams:   httpio.NewSlots(int64(settings.MaxStreams), "%d streams are open: close one, or raise maxStreams", settings.MaxStreams),
		bodyBytes: httpio.NewSlots(int64(bodyBudget), "large request bodies have filled their shared %s: try again", bodyBudget),
		noTools:   catalog.Build(nil), digestSalt: rand.Text(), requestPrefix: rand.Text()[:10] + "-",
	}
	s.mcp = mcphttp.NewHandler(gateway, settings)
	s.tickets = auth.NewTickets(s.auth, identity.Tables)
	s.sites.Store(newSites(settings))
	s.router.HTTPErrorHandler = s.writeError
	s.addRoutes()
	s.exportMetrics()
	return s
}

func (s *Server) addRoutes() {
	read := []string{http.MethodGet, http.MethodHead}
	e := s.router
	e.Match(read, healthPath, s.route(access{open: true, unshed: true}, s.health))
	e.Match(read, "/metrics", s.route(access{}, s.metrics))
	e.Match(read, "/servers", s.route(access{}, s.servers))

	e.Match(read, "/tools", s.route(access{}, s.listTools))
	e.Match(read, "/tools/list", s.route(access{}, s.listToolsAlias))
	e.Match(read, "/tools/:name", s.route(access{}, s.getTool))
	e.POST(namedCallPath, s.route(access{body: true}, s.callByName))
	e.POST("/tools/:name", s.route(access{body: true}, s.callTool))

	e.Match(read, "/calls", s.route(access{}, s.listCalls))
	e.Match(read, "/calls/:id", s.route(access{}, s.getCall))
	// These two end calls, so a full bridge must still take them.
	e.DELETE("/calls/:id", s.route(access{unshed: true}, s.cancelCall))
	e.POST("/calls/:id/input", s.route(access{unshed: true, body: true}, s.answerCall))
	e.Match(read, "/calls/:id/content/:n", s.route(access{pass: s.signedMedia}, s.callContent))

	e.Match(read, "/resources", s.route(access{}, s.listResources))
	e.Match(read, "/resources/templates", s.route(access{}, s.listTemplates))
	e.GET("/resources/read", s.route(access{}, s.readResource))
	e.Match(read, "/prompts", s.route(access{}, s.listPrompts))
	e.POST("/prompts/:name", s.route(access{body: true}, s.getPrompt))
	e.POST("/completions", s.route(access{body: true}, s.complete))

	e.GET("/events", s.route(access{stream: true}, s.pickedEvents))
	e.GET("/events/:id", s.route(access{stream: true, pass: s.ticketHolder}, s.namedEvents))
	e.POST("/events/:id/ticket", s.route(access{}, s.issueTicket))

	e.POST(mcpPath, s.route(access{body: true}, s.postMCP))
	e.GET(mcpPath, s.route(access{stream: true}, s.getMCP))
	e.DELETE(mcpPath, s.route(access{}, s.deleteMCP))
	e.POST(serverMCPPath, s.route(access{body: true}, s.oneServer(s.postMCP)))
	e.GET(serverMCPPath, s.route(access{stream: true}, s.oneServer(s.getMCP)))
	e.DELETE(serverMCPPath, s.route(access{}, s.oneServer(s.deleteMCP)))

	e.Match(read, "/openapi.json", s.route(access{open: true}, s.openAPI))
	for path, page := range web.Routes() {
		e.Match(read, path, s.openRoute(page))
	}
	s.addKeyRoutes()
	if s.identity.OAuth != nil {
		for route, handler := range s.identity.OAuth.Routes() {
			method, path, _ := strings.Cut(route, " ")
			e.Add(method, path, s.openRoute(handler))
		}
	}
}

func (s *Server) openRoute(handler http.Handler) echo.HandlerFunc {
	return s.route(access{open: true}, func(r *request) error {
		handler.ServeHTTP(r.Response(), r.Request())
		return nil
	})
}

// Apply takes up the settings that a reload may change.
func (s *Server) Apply(settings *config.Settings) {
	next := *s.settings
	next.CORSOrigins, next.AllowedHosts = settings.CORSOrigins, settings.AllowedHosts
	s.auth.Apply(settings.Auth)
	s.sites.Store(newSites(&next))
}

// Close ends the open streams and sessions, which would keep an http.Server from shutting down.
func (s *Server) Close() {
	s.events.Close()
	s.mcp.Close()
}

package api

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/web"
)

func (s *Server) addRoutes() {
	read := []string{http.MethodGet, http.MethodHead}
	e := s.router
	e.Match(read, healthPath, s.route(access{open: true, unshed: true}, s.health))
	e.Match(read, "/metrics", s.route(access{}, s.metrics))
	e.Match(read, "/servers", s.route(access{}, s.servers))

	e.Match(read, "/tools", s.route(access{tools: true}, s.listTools))
	e.Match(read, "/tools/list", s.route(access{tools: true}, s.listToolsAlias))
	e.Match(read, "/tools/:name", s.route(access{tools: true}, s.getTool))
	e.POST(namedCallPath, s.route(access{tools: true, body: true}, s.atHome(s.connectionHome, s.callByName)))
	e.POST("/tools/:name", s.route(access{tools: true, body: true}, s.atHome(s.connectionHome, s.callTool)))

	e.Match(read, "/calls", s.route(access{}, s.listCalls))
	e.Match(read, "/calls/:id", s.route(access{}, s.atHome(s.callHome, s.getCall)))
	// These two end calls, so a full bridge must still take them.
	e.DELETE("/calls/:id", s.route(access{unshed: true}, s.atHome(s.callHome, s.cancelCall)))
	e.POST("/calls/:id/input", s.route(access{unshed: true, body: true}, s.atHome(s.callHome, s.answerCall)))
	e.Match(read, "/calls/:id/content/:n", s.route(access{pass: s.signedMedia}, s.atHome(s.callHome, s.callContent)))

	e.Match(read, "/resources", s.route(access{tools: true}, s.listResources))
	e.Match(read, "/resources/templates", s.route(access{tools: true}, s.listTemplates))
	e.GET("/resources/read", s.route(access{tools: true}, s.readResource))
	e.Match(read, "/prompts", s.route(access{tools: true}, s.listPrompts))
	e.POST("/prompts/:name", s.route(access{tools: true, body: true}, s.atHome(s.connectionHome, s.getPrompt)))
	e.POST("/completions", s.route(access{tools: true, body: true}, s.atHome(s.connectionHome, s.complete)))

	e.GET("/events", s.route(access{stream: true}, s.pickedEvents))
	e.GET("/events/:id", s.route(access{stream: true, pass: s.ticketHolder}, s.namedEvents))
	e.POST("/events/:id/ticket", s.route(access{}, s.issueTicket))

	e.POST(mcpPath, s.route(access{tools: true, body: true}, s.atHome(s.mcpHome, s.postMCP)))
	e.GET(mcpPath, s.route(access{tools: true, stream: true}, s.atHome(s.mcpHome, s.getMCP)))
	e.DELETE(mcpPath, s.route(access{tools: true}, s.atHome(s.mcpHome, s.deleteMCP)))
	e.POST(serverMCPPath, s.route(access{tools: true, body: true}, s.atHome(s.mcpHome, s.postServerMCP)))
	e.GET(serverMCPPath, s.route(access{tools: true, stream: true}, s.atHome(s.mcpHome, s.getServerMCP)))
	e.DELETE(serverMCPPath, s.route(access{tools: true}, s.atHome(s.mcpHome, s.deleteServerMCP)))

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

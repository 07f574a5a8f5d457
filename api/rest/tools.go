package rest

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/rawjson"
)

const maxSearchResults = 50

// Tools serves the definitions of the tools.
type Tools struct {
	Directory *bridge.Directory
	// Expect hears that a caller may soon call a server, or with "" any of them.
	Expect func(caller *bridge.Caller, server string)
}

// Mount adds the routes.
func (h Tools) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	tools, guarded := e.Group("/tools"), guards.For(guard.Needs{Org: true, OwnerNode: ownerNode})
	tools.Match(getOrHead, "", h.listTools, guarded...)
	tools.Match(getOrHead, "/list", h.listToolsAlias, guarded...)
	tools.Match(getOrHead, "/:name", h.getTool, guarded...)
}

// ToolList is the reply of /tools.
type ToolList struct {
	// MCP tool definitions, whole.
	Tools []map[string]any `json:"tools" validate:"required"`
	// The servers whose tools are missing, if there are any.
	Unavailable []UnavailableServer `json:"unavailable"`
} // @name ToolList

// UnavailableServer is a server that a list leaves out.
type UnavailableServer struct {
	Server string `json:"server" validate:"required"`
	// As in a problem document.
	Code   string `json:"code" validate:"required"`
	Detail string `json:"detail" validate:"required"`
} // @name UnavailableServer

type (
	toolListKey   string
	serverListKey string
)

// listTools lists the tools that the caller may use.
//
//	@Summary     List the tools
//	@ID          bridge:listTools
//	@Tags        Tools
//	@Param       q query string false "Words to search for. The 50 best matches come first to last."
//	@Param       server query string false "Only this server's tools"
//	@Success     200 {object} ToolList
//	@Success     304 "The ETag still holds"
//	@Failure     400,404 {object} Problem
//	@Router      /tools [get]
func (h Tools) listTools(c echo.Context) error {
	server := c.QueryParam("server")
	if server != "" {
		one := *guard.Caller(c)
		one.Server = server
		if err := h.Directory.Routing().CheckServer(&one); err != nil {
			return err
		}
	}
	all, omitted, err := h.Directory.List(c.Request().Context(), guard.Caller(c), catalog.Tools)
	if err != nil {
		return err
	}
	h.Expect(guard.Caller(c), server)
	view := all
	if server != "" {
		view = catalog.Derive(all, serverListKey(server), func() *catalog.Catalog { return all.Of(server) })
		omitted = slices.DeleteFunc(omitted, func(o bridge.Omission) bool { return o.Server != server })
	}
	unavailable := omitted.JSON()
	list := func(tools []*catalog.Item) *document {
		return newDocument(withUnavailable(catalog.ToolList(tools), unavailable))
	}
	if query := c.QueryParam("q"); query != "" {
		return replyCached(c, list(view.Search(query, maxSearchResults)))
	}
	return replyCached(c, catalog.Derive(view, toolListKey(unavailable), func() *document { return list(view.Items(catalog.Tools)) }))
}

func withUnavailable(list, unavailable []byte) []byte {
	if unavailable == nil {
		return list
	}
	return rawjson.Split(list).With("unavailable", unavailable).Bytes()
}

// listToolsAlias is listTools under the name that MCP gives it.
//
//	@Summary     List the tools (the same as GET /tools)
//	@ID          bridge:listToolsAlias
//	@Tags        Tools
//	@Param       q query string false "Words to search for"
//	@Param       server query string false "Only this server's tools"
//	@Success     200 {object} ToolList
//	@Success     304 "The ETag still holds"
//	@Failure     400,404 {object} Problem
//	@Router      /tools/list [get]
func (h Tools) listToolsAlias(c echo.Context) error { return h.listTools(c) }

// getTool gives one definition.
//
//	@Summary     Get a tool's definition
//	@ID          bridge:getTool
//	@Tags        Tools
//	@Param       name path string true "The tool's name"
//	@Success     200 {object} map[string]any
//	@Failure     400,404 {object} Problem
//	@Router      /tools/{name} [get]
func (h Tools) getTool(c echo.Context) error {
	tool, err := h.Directory.Tool(c.Request().Context(), guard.Caller(c), c.Param("name"))
	if err != nil {
		return err
	}
	h.Expect(guard.Caller(c), tool.Server.Name)
	return reply(c, http.StatusOK, tool.Exposed)
}

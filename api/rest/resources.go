package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/forward"
	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Resources serves the servers' resources.
type Resources struct {
	Gateway   *bridge.Gateway
	Directory *bridge.Directory
}

// Mount adds the routes.
func (h Resources) Mount(e *echo.Echo, guards *guard.Guards, ownerNode forward.Affinity) {
	resources, narrow := e.Group("/resources"), narrowToView(h.Directory)
	listing := append(guards.For(guard.Needs{Org: true, OwnerNode: ownerNode.List}), narrow)
	reading := append(guards.For(guard.Needs{Org: true, OwnerNode: ownerNode.Process}), narrow)
	resources.Match(getOrHead, "", h.listResources, listing...)
	resources.Match(getOrHead, "/templates", h.listTemplates, listing...)
	resources.GET("/read", h.readResource, reading...)
}

// listResources lists every server's resources.
//
//	@Summary     List the resources
//	@ID          bridge:listResources
//	@Tags        Resources and prompts
//	@Param       cursor query string false "The nextCursor of the page before"
//	@Success     200 {object} map[string]any "The result of resources/list"
//	@Failure     400,422 {object} Problem
//	@Router      /resources [get]
func (h Resources) listResources(c echo.Context) error {
	return listPage(c, h.Directory, catalog.Resources)
}

// listTemplates lists every server's resource templates.
//
//	@Summary     List the resource templates
//	@ID          bridge:listTemplates
//	@Tags        Resources and prompts
//	@Param       cursor query string false "The nextCursor of the page before"
//	@Success     200 {object} map[string]any "The result of resources/templates/list"
//	@Failure     400,422 {object} Problem
//	@Router      /resources/templates [get]
func (h Resources) listTemplates(c echo.Context) error {
	return listPage(c, h.Directory, catalog.Templates)
}

func listPage(c echo.Context, directory *bridge.Directory, kind catalog.Kind) error {
	view, omitted, err := directory.List(c.Request().Context(), guard.Caller(c), kind)
	if err != nil {
		return err
	}
	result, err := view.Page(kind, c.QueryParam("cursor"), "")
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, withUnavailable(result.Raw, omitted.JSON()))
}

// readResource reads a resource from the server that owns it.
//
//	@Summary     Read a resource
//	@ID          bridge:readResource
//	@Tags        Resources and prompts
//	@Param       uri query string true "The resource's URI"
//	@Success     200 {object} map[string]any "The result of resources/read"
//	@Failure     400,404,422,424,429,499,502,504 {object} Problem
//	@Router      /resources/read [get]
func (h Resources) readResource(c echo.Context) error {
	uri := c.QueryParam("uri")
	if uri == "" {
		return fault.New(fault.BadRequest, "name the resource with ?uri=")
	}
	call := bridge.NewCall(*guard.Caller(c), mcp.ReadResource, uri, rawjson.Object{rawjson.Text("uri", uri)})
	return replyResult(c, h.Gateway, call)
}

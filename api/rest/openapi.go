package rest

import (
	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/openapi"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/version"
	"mcpbridge/bridge/wire/fault"
)

// noTools is the catalogue of a caller who is not let in.
var noTools = catalog.Build(nil)

// OpenAPI serves the bridge's OpenAPI document.
type OpenAPI struct {
	Directory *bridge.Directory
	Auth      *auth.Authenticator
	PublicURL string
	Tenancy   bool
}

// Mount adds the routes.
func (h OpenAPI) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	e.Match(getOrHead, "/openapi.json", h.openAPI, guards.For(guard.Needs{Open: true, OwnerNode: ownerNode})...)
}

// openAPI describes the routes, and the tools that the caller may use.
//
//	@Summary     This document
//	@Description Without a credential it holds the fixed routes only. With one, it adds an operation for each of the caller's tools.
//	@ID          bridge:openapi
//	@Tags        Status
//	@Success     200 {object} map[string]any
//	@Success     304 "The ETag still holds"
//	@x-open      true
//	@Router      /openapi.json [get]
func (h OpenAPI) openAPI(c echo.Context) error {
	if header := c.Request().Header; guard.Caller(c).Principal == nil && header.Get("Authorization")+header.Get("X-Api-Key") != "" {
		return fault.New(fault.Unauthorized, "the credential is not valid: without one, this document has only the fixed routes")
	}
	view, omitted := noTools, bridge.Omissions(nil)
	if guard.Caller(c).Principal != nil {
		// The fixed routes are worth showing while every server is down.
		view, omitted, _ = h.Directory.List(c.Request().Context(), guard.Caller(c), catalog.Tools)
	}
	options := openapi.Options{Version: version.Number, PublicURL: h.PublicURL, Auth: h.Auth.Enabled(), Unavailable: string(omitted.JSON())}
	options.Tenant.Enabled = h.Tenancy
	if p := guard.Caller(c).Principal; p != nil && options.Tenant.Enabled {
		options.Tenant.Org, options.Tenant.Service = p.Org, p.IsService()
	}
	type built struct {
		document *document
		err      error
	}
	// Callers may share a view, so the key is all else that the document depends on.
	result := catalog.Derive(view, options, func() built {
		var tools []openapi.Tool
		for _, tool := range view.Items(catalog.Tools) {
			tools = append(tools, openapi.Tool{Name: tool.Name, Server: tool.Server.Name, Definition: tool.Exposed})
		}
		body, err := openapi.Build(options, tools)
		return built{newDocument(body), err}
	})
	if result.err != nil {
		return result.err
	}
	return replyCached(c, result.document)
}

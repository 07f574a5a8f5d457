// Package functions serves the tools in the plain form that models and low-code tools take:
// arguments in, the value out, and no route that is not a tool.
package functions

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/forward"
	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/api/openapi"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/tools/excerpt"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/version"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// Handler serves /functions, and /servers/{name}/functions for each server by itself.
type Handler struct {
	Gateway   *bridge.Gateway
	Directory *bridge.Directory
	Jobs      *jobs.Runner
	Folders   *users.Folders
	Auth      *auth.Authenticator
	PublicURL string
	// Expect hears that a caller may soon call a server, or with "" any of them.
	Expect func(caller *bridge.Caller, server string)
}

// Mount adds the routes.
func (h Handler) Mount(e *echo.Echo, guards *guard.Guards, ownerNode forward.Affinity) {
	narrow := guard.NarrowToServer(h.Directory)
	reading := append(guards.For(guard.Needs{Org: true, OwnerNode: ownerNode.List}), narrow)
	calling := append(guards.For(guard.Needs{Org: true, Body: true, OwnerNode: ownerNode.Process}), narrow)
	readingOn := append(guards.For(guard.Needs{Body: true}), guard.Check(nameCall))
	if ownerNode.Call != nil {
		readingOn = append(readingOn, ownerNode.Call)
	}
	e.GET("/calls/:id/excerpt", h.getExcerpt, guards.For(guard.Needs{OwnerNode: ownerNode.Call})...)
	for _, base := range []string{"/functions", "/servers/:server/functions"} {
		e.GET(base, h.listFunctions, reading...)
		e.GET(base+"/openapi.json", h.openAPI, reading...)
		e.POST(base+"/"+excerpt.Reader, h.readOn, readingOn...)
		e.POST(base+"/:name", h.call, calling...)
	}
}

type definitionsKey struct {
	format               string
	withReader, searches bool
}

type documentKey struct {
	options  openapi.FunctionOptions
	searches bool
}

// listFunctions gives the caller's tools as a model provider takes them.
//
//	@Summary     List the tools as functions for a model
//	@Description Run one with `POST /functions/{name}`, which answers with its value alone. \
//	@Description `/functions/openapi.json` describes those calls, for Open WebUI and low-code tools.
//	@ID          bridge:listFunctions
//	@Tags        Tools
//	@Param       format query string false "Whose form the definitions have" Enums(openai, responses, anthropic, gemini)
//	@Param       q query string false "Only the 50 tools that match these words best"
//	@Param       maxLength query int false "Give it if you cut results: the list then has the function that reads on"
//	@Success     200 {array} map[string]any
//	@Failure     400 {object} Problem
//	@Router      /functions [get]
func (h Handler) listFunctions(c echo.Context) error {
	format := c.QueryParam("format")
	define := formats[format]
	if define == nil {
		return fault.New(fault.BadRequest, "format is openai, responses, anthropic or gemini, not %.40q", format)
	}
	view, _, err := h.list(c)
	if err != nil {
		return err
	}
	return replyListed(c, view, definitionsKey{format, wantsExcerpts(c), h.searches(c)}, func() []byte {
		functions := h.listed(c, view)
		if wantsExcerpts(c) {
			functions = append(functions, reader)
		}
		return encodeAll(functions, define)
	})
}

func (h Handler) openAPI(c echo.Context) error {
	view, omitted, err := h.list(c)
	if err != nil {
		return err
	}
	options := openapi.FunctionOptions{
		Version: version.Number, Server: guard.Caller(c).Server, Auth: h.Auth.Enabled(), Unavailable: string(omitted.JSON()),
	}
	if h.PublicURL != "" {
		options.BaseURL = h.PublicURL + "/functions"
		if options.Server != "" {
			options.BaseURL = h.PublicURL + "/servers/" + url.PathEscape(options.Server) + "/functions"
		}
	}
	return replyListed(c, view, documentKey{options, h.searches(c)}, func() []byte {
		var tools []openapi.Tool
		for _, f := range h.listed(c, view) {
			tool := openapi.Tool{Name: f.name, Definition: f.members("inputSchema").Bytes()}
			if f.tool != nil {
				tool.Server = f.tool.Server.Name
				tool.Definition = rawjson.Split(f.tool.Exposed).With("inputSchema", f.parameters).Bytes()
			}
			tools = append(tools, tool)
		}
		return openapi.BuildFunctions(options, tools)
	})
}

// list names the servers that it leaves out in a header, since a provider's list has no place for them.
func (h Handler) list(c echo.Context) (*catalog.Catalog, bridge.Omissions, error) {
	h.Directory.AwaitInstalls(c.Request().Context(), guard.Caller(c))
	view, omitted, err := h.Directory.List(c.Request().Context(), guard.Caller(c), catalog.Tools)
	h.Expect(guard.Caller(c), "")
	for _, omission := range omitted {
		c.Response().Header().Add("X-Unavailable-Servers", url.PathEscape(omission.Server))
	}
	c.Response().Header().Set("Cache-Control", "private, no-cache")
	return view, omitted, err
}

func reply(c echo.Context, body []byte) error {
	httpio.Reply(c.Response(), http.StatusOK, httpio.JSON, body)
	return nil
}

package rest

import (
	"github.com/labstack/echo/v4"

	"mcpbridge/api/forward"
	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Prompts serves the servers' prompts, and the completion of arguments.
type Prompts struct {
	Gateway   *bridge.Gateway
	Directory *bridge.Directory
}

// Mount adds the routes.
func (h Prompts) Mount(e *echo.Echo, guards *guard.Guards, ownerNode forward.Affinity) {
	e.Match(getOrHead, "/prompts", h.listPrompts, guards.For(guard.Needs{Org: true, OwnerNode: ownerNode.List})...)
	guarded := guards.For(guard.Needs{Org: true, Body: true, OwnerNode: ownerNode.Process})
	e.POST("/prompts/:name", h.getPrompt, guarded...)
	e.POST("/completions", h.complete, guarded...)
}

// listPrompts lists every server's prompts.
//
//	@Summary     List the prompts
//	@ID          bridge:listPrompts
//	@Tags        Resources and prompts
//	@Param       cursor query string false "The nextCursor of the page before"
//	@Success     200 {object} map[string]any "The result of prompts/list"
//	@Failure     400,422 {object} Problem
//	@Router      /prompts [get]
func (h Prompts) listPrompts(c echo.Context) error { return listPage(c, h.Directory, catalog.Prompts) }

// getPrompt fills in a prompt.
//
//	@Summary     Get a prompt
//	@ID          bridge:getPrompt
//	@Tags        Resources and prompts
//	@Param       name path string true "The prompt's name"
//	@Param       arguments body map[string]string false "The arguments"
//	@Success     200 {object} map[string]any "The result of prompts/get"
//	@Failure     404,422,424,429,499,502,504 {object} Problem
//	@Router      /prompts/{name} [post]
func (h Prompts) getPrompt(c echo.Context) error {
	arguments, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	call, err := bridge.NewWebCall(*guard.Caller(c), mcp.GetPrompt, c.Param("name"), arguments)
	if err != nil {
		return err
	}
	for name, value := range rawjson.Members(arguments) {
		if !rawjson.IsString(value) {
			return fault.New(fault.InvalidArguments, "a prompt's arguments are strings, and %.100q is not", name)
		}
	}
	return replyResult(c, h.Gateway, call)
}

// complete suggests values for an argument.
//
//	@Summary     Complete an argument of a prompt or a resource template
//	@ID          bridge:complete
//	@Tags        Resources and prompts
//	@Param       params body map[string]any true "The params of completion/complete: ref and argument"
//	@Success     200 {object} map[string]any "The result of completion/complete"
//	@Failure     404,422,429,499,502,504 {object} Problem
//	@Router      /completions [post]
func (h Prompts) complete(c echo.Context) error {
	body, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	var params rawjson.Object
	for _, name := range []string{"ref", "argument", "context"} {
		params = append(params, rawjson.Field(name, rawjson.Get(body, name)))
	}
	return replyResult(c, h.Gateway, bridge.NewCall(*guard.Caller(c), mcp.Complete, "", params))
}

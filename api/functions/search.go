package functions

import (
	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/tools/toolsearch"
	"mcpbridge/bridge/wire/rawjson"
)

// maxMatches keeps a list that ?q= has narrowed well within the 128 functions that OpenAI takes.
const maxMatches = 50

func (h Handler) searches(c echo.Context) bool {
	return toolsearch.Applies(h.Directory.Settings(), guard.Caller(c))
}

// listed are the functions that a request is shown.
func (h Handler) listed(c echo.Context, view *catalog.Catalog) []function {
	if query := c.QueryParam("q"); query != "" {
		return functionsOf(view.Search(query, maxMatches))
	}
	if !h.searches(c) {
		return functionsOf(view.ForModel())
	}
	standIns := []function{functionOf([]byte(toolsearch.SearchDefinition)), functionOf([]byte(toolsearch.CallDefinition))}
	return append(standIns, functionsOf(toolsearch.Visible(h.Directory.Settings(), view.ForModel()))...)
}

// replyListed keeps what it builds under key, unless the caller's own words went into it.
func replyListed(c echo.Context, view *catalog.Catalog, key any, build func() []byte) error {
	if c.QueryParam("q") != "" {
		return reply(c, build())
	}
	return reply(c, catalog.Derive(view, key, build))
}

// search answers a call of the function that finds others.
func (h Handler) search(c echo.Context) error {
	arguments, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	view, _, err := h.list(c)
	if err != nil {
		return err
	}
	found, err := toolsearch.Find(view, arguments)
	if err != nil {
		return err
	}
	value := rawjson.Build(rawjson.Field("tools", encodeAll(functionsOf(found), forAnthropic)))
	if wantsExcerpts(c) {
		value = rawjson.Marshal(Excerpt{Text: string(value)})
	}
	return reply(c, value)
}

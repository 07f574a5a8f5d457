package functions

import (
	"unicode/utf8"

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
	if !wantsExcerpts(c) {
		return reply(c, foundList(functionsOf(found)))
	}
	length, err := maxLengthOf(c)
	if err != nil {
		return err
	}
	text := bestWithin(functionsOf(found), length)
	return reply(c, rawjson.Marshal(Excerpt{Text: string(text), Length: utf8.RuneCount(text)}))
}

func foundList(found []function) []byte {
	return rawjson.Build(rawjson.Field("tools", encodeAll(found, forAnthropic)))
}

// bestWithin leaves out the worst matches, since a search has no call in which to read on. The best stays whole, however long.
func bestWithin(found []function, length int) []byte {
	list := foundList(found)
	for len(found) > 1 && utf8.RuneCount(list) > length {
		found = found[:len(found)-1]
		list = foundList(found)
	}
	return list
}

// Package rest has the handlers of the REST routes: one file and one type for each resource, which mounts its own routes.
package rest

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/bridge"
)

var getOrHead = []string{http.MethodGet, http.MethodHead}

func reply(c echo.Context, status int, parts ...[]byte) error {
	httpio.Reply(c.Response(), status, httpio.JSON, parts...)
	return nil
}

func replyFresh(c echo.Context, status int, parts ...[]byte) error {
	c.Response().Header().Set("Cache-Control", "no-store")
	return reply(c, status, parts...)
}

// replyResult makes a call, and answers with its result.
func replyResult(c echo.Context, gateway *bridge.Gateway, call *bridge.Call) error {
	call.Sink = guard.PlainSink(c)
	result, err := gateway.Do(c.Request().Context(), call)
	if err != nil {
		return err
	}
	return reply(c, http.StatusOK, result.Raw)
}

// document is a JSON reply that is built once for each change, with its ETag.
type document struct {
	body []byte
	etag string
}

func newDocument(body []byte) *document {
	digest := sha256.Sum256(body)
	return &document{body: body, etag: `"` + hex.EncodeToString(digest[:12]) + `"`}
}

func replyCached(c echo.Context, d *document) error {
	header := c.Response().Header()
	header.Set("ETag", d.etag)
	header.Set("Cache-Control", "private, no-cache")
	if held := c.Request().Header.Get("If-None-Match"); held == "*" || strings.Contains(held, d.etag) {
		return c.NoContent(http.StatusNotModified)
	}
	httpio.Reply(c.Response(), http.StatusOK, httpio.JSON, d.body)
	return nil
}

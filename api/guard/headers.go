package guard

import (
	"crypto/rand"
	"maps"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/sse"
)

// Protective are the headers that keep a browser from misusing a reply. The last turns off a filter that itself leaked.
var Protective = http.Header{"X-Content-Type-Options": {"nosniff"}, "X-Frame-Options": {"DENY"}, "X-Xss-Protection": {"0"}}

// Headers sets the headers that every reply has. publicURL tells whether a proxy ends TLS for the bridge.
func Headers(publicURL string) echo.MiddlewareFunc {
	return Check(func(c echo.Context) error {
		id := c.Request().Header.Get(echo.HeaderXRequestID)
		if !sse.ValidID(id) {
			id = rand.Text()
		}
		header := c.Response().Header()
		ids := []string{id}
		// The request's own header takes it to the call's record, and to another node.
		header[echo.HeaderXRequestID], c.Request().Header[echo.HeaderXRequestID] = ids[:1:1], ids[:1:1]
		maps.Copy(header, Protective)
		if c.IsTLS() || strings.HasPrefix(publicURL, "https:") {
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}
		return nil
	})
}

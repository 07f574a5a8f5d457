package streamable

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/bridge"
	"mcpbridge/bridge/wire/mcp"
)

// httpRequest is an HTTP request that has passed the guards.
type httpRequest struct {
	Writer http.ResponseWriter
	HTTP   *http.Request
	Caller *bridge.Caller
	Body   []byte
	Claim  *guard.Claim
}

func newRequest(c echo.Context) *httpRequest {
	return &httpRequest{Writer: c.Response(), HTTP: c.Request(), Caller: guard.Caller(c), Body: guard.Body(c), Claim: guard.ClaimOf(c)}
}

func (r *httpRequest) header(name string) string { return r.HTTP.Header.Get(name) }

func (r *httpRequest) takesStream() bool {
	return strings.Contains(strings.ToLower(strings.Join(r.HTTP.Header.Values("Accept"), ",")), httpio.EventStream)
}

func (r *httpRequest) setRevision(revision string) {
	r.Writer.Header().Set(mcp.HeaderRevision, revision)
}

// mergeRepeatedHeaders is middleware for the clients and proxies that send a header twice, or join its copies with a comma.
func mergeRepeatedHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Request().Header
		for _, name := range []string{mcp.HeaderRevision, mcp.HeaderSession, mcp.HeaderMethod, mcp.HeaderName} {
			joined := strings.Join(header[name], ", ")
			if !strings.Contains(joined, ",") {
				continue
			}
			copies := strings.Split(joined, ", ")
			if len(slices.Compact(copies)) == 1 {
				header.Set(name, copies[0])
			}
		}
		return next(c)
	}
}

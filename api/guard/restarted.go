package guard

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"mcpbridge/bridge"
)

// MarkRestarted tells a caller that the reply is the first from a new process of a server. It does nothing for an empty name.
func MarkRestarted(header http.Header, server string) {
	if server != "" {
		header.Set("X-Server-Restarted", url.PathEscape(server))
	}
}

// PlainSink is the Sink of a call whose request waits for one reply.
func PlainSink(c echo.Context) bridge.Sink { return plainSink{response: c.Response()} }

type plainSink struct {
	bridge.Silent
	response *echo.Response
}

func (s plainSink) Restarted(server string) { MarkRestarted(s.response.Header(), server) }

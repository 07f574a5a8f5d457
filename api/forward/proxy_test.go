package forward

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/httpio"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

func TestTakeResponseNeverRefusesTheStreamOfARunningCall(t *testing.T) {
	settings := &config.Settings{MaxInflight: 8, MaxStreams: 1}
	guards := guard.New(settings, auth.New(settings.Auth), links.New(seal.New(nil), storage.InMemory), slog.New(slog.DiscardHandler))
	e := echo.New()
	stream := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {httpio.EventStream}}}
	refused := map[string]bool{}
	e.Any("/:name", func(c echo.Context) error {
		refused[c.Param("name")] = fault.Is(takeResponse(c, stream), fault.Overloaded)
		return nil
	}, guards.For(guard.Needs{})...)
	send := func(method, path, mcpMethod string) {
		request := httptest.NewRequest(method, path, nil)
		request.Header.Set(mcp.HeaderMethod, mcpMethod)
		e.ServeHTTP(httptest.NewRecorder(), request)
	}
	e.GET("/only-stream", func(echo.Context) error {
		send(http.MethodPost, "/call", mcp.CallTool)
		send(http.MethodPost, "/listen", mcp.Listen)
		send(http.MethodGet, "/events", "")
		return nil
	}, guards.For(guard.Needs{Stream: true})...)

	send(http.MethodGet, "/only-stream", "")
	if len(refused) != 3 || refused["call"] || !refused["listen"] || !refused["events"] {
		t.Errorf("refused: %v", refused)
	}
}

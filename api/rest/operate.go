package rest

import (
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// Operate lets an operator run one server without touching the rest.
type Operate struct {
	Servers Servers
	Hub     *sse.Hub
}

// Mount adds the routes.
func (h Operate) Mount(e *echo.Echo, guards *guard.Guards) {
	guarded := append(guards.For(guard.Needs{AsItself: true}), guard.Check(h.requireOperator), guard.NarrowToServer(h.Servers.Directory))
	e.POST("/servers/:server/restart", h.restart, guarded...)
	e.GET("/servers/:server/logs", h.logs, guarded...)
}

func (h Operate) requireOperator(c echo.Context) error {
	if h.Servers.Auth.Enabled() && !guard.Caller(c).Principal.Admin {
		return fault.New(fault.Forbidden, "only the admin token may restart a server or read its log")
	}
	return nil
}

func (h Operate) server(c echo.Context) (*supervisor.Server, error) {
	routing := h.Servers.Directory.Routing()
	return routing.ServerNamed(guard.Caller(c).Server), routing.CheckServer(guard.Caller(c))
}

// restart drains one server and starts it again.
//
//	@Summary     Restart a server
//	@Description Its calls in flight have `drainTimeout` to finish. The reply comes when it has started again. For admins.
//	@ID          bridge:restartServer
//	@Tags        Status
//	@Param       name path string true "The server's name"
//	@Success     200 {object} ServerStatus
//	@Failure     403,404,409 {object} Problem
//	@Router      /servers/{name}/restart [post]
func (h Operate) restart(c echo.Context) error {
	server, err := h.server(c)
	if err != nil {
		return err
	}
	err = server.Restart(c.Request().Context(), h.Servers.Directory.Settings().DrainTimeout)
	statuses := h.Servers.statuses(c)
	switch {
	case errors.Is(err, instance.ErrRetired) || len(statuses) == 0:
		return fault.New(fault.Conflict, "a reload has just replaced or removed that server")
	case fault.Is(err, fault.ServerUnavailable) && statuses[0].LastExit != nil:
		return fault.New(fault.ServerUnavailable, "server %q did not start: %s", server.Config.Name, *statuses[0].LastExit)
	case err != nil:
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(statuses[0]))
}

// ServerLog is the reply of /servers/{name}/logs.
type ServerLog struct {
	Lines []LogLine `json:"lines" validate:"required"`
} // @name ServerLog

// LogLine is one line that a server wrote, or that the bridge wrote about it.
type LogLine struct {
	Time   string `json:"time" validate:"required" format:"date-time"`
	Source string `json:"source" validate:"required" enums:"stderr,bridge"`
	Text   string `json:"text" validate:"required"`
} // @name LogLine

func describeLine(line serverlog.Line) LogLine {
	return LogLine{Time: line.Time.UTC().Format(time.RFC3339Nano), Source: string(line.Source), Text: line.Text}
}

// logs gives a server's last lines.
//
//	@Summary     Read a server's log
//	@Description With `follow=true`, the reply is an event stream that has each line as a `log` event. For admins.
//	@ID          bridge:serverLogs
//	@Tags        Status
//	@Produce     json,text/event-stream
//	@Param       name path string true "The server's name"
//	@Param       follow query bool false "Go on with each new line"
//	@Success     200 {object} ServerLog
//	@Failure     403,404 {object} Problem
//	@Router      /servers/{name}/logs [get]
func (h Operate) logs(c echo.Context) error {
	server, err := h.server(c)
	if err != nil {
		return err
	}
	if c.QueryParam("follow") == "true" || wantsStream(c.Request().Header) {
		return h.follow(c, server.Log)
	}
	lines, _ := server.Log.After(0)
	log := ServerLog{Lines: []LogLine{}}
	for _, line := range lines {
		log.Lines = append(log.Lines, describeLine(line))
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(log))
}

func (h Operate) follow(c echo.Context, log *serverlog.Log) error {
	if err := guard.ClaimOf(c).BecomeStream(); err != nil {
		return err
	}
	stream := h.Hub.OpenSingle(c.Response())
	defer stream.Close()
	stream.Send("connected", nil)
	for last := 0; ; {
		lines, grown := log.After(last)
		for _, line := range lines {
			stream.Send("log", rawjson.Marshal(describeLine(line)))
			last = line.Number
		}
		if grown == nil {
			return nil
		}
		select {
		case <-grown:
			continue
		case <-c.Request().Context().Done():
		case <-guard.Caller(c).Principal.Ended():
		case <-h.Hub.Closed():
		}
		return nil
	}
}

package rest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// findNodesEvery is how often a followed log looks for nodes that have joined.
const findNodesEvery = time.Second

// ServerLog is the reply of /servers/{name}/logs.
type ServerLog struct {
	Lines []LogLine `json:"lines" validate:"required"`
	// The nodes of a cluster whose lines are missing, if there are any.
	Unreachable []NodeFailure `json:"unreachable,omitempty"`
} // @name ServerLog

// LogLine is one line that a server wrote, or that the bridge wrote about it.
type LogLine struct {
	Time string `json:"time" validate:"required" format:"date-time"`
	// In a cluster only.
	Node   string `json:"node,omitzero"`
	Source string `json:"source" validate:"required" enums:"stderr,bridge"`
	// The principal whose process it is, and their organisation.
	User string `json:"user,omitzero"`
	Org  string `json:"org,omitzero"`
	Text string `json:"text" validate:"required"`
} // @name LogLine

func (h Operate) describeLine(line serverlog.Line) LogLine {
	user := auth.NameOfOwner(line.User)
	return LogLine{
		Time: line.Time.UTC().Format(time.RFC3339Nano), Node: h.Node, Source: string(line.Source), User: user.ID, Org: user.Org,
		Text: line.Text,
	}
}

// isWanted reports whether a line is of the user whom a request names, if it names one.
func isWanted(c echo.Context, line serverlog.Line) bool {
	user := c.QueryParam("user")
	return user == "" || auth.NameOf(c.QueryParam("org"), user).Covers(auth.NameOfOwner(line.User))
}

func compareTimes(a, b LogLine) int {
	// As text they would not sort, since their fractions differ in length.
	first, _ := time.Parse(time.RFC3339Nano, a.Time)
	second, _ := time.Parse(time.RFC3339Nano, b.Time)
	return first.Compare(second)
}

// logs gives a server's last lines.
//
//	@Summary     Read a server's log
//	@Description With `follow=true`, the reply is an event stream that has each line as a `log` event. For admins. \
//	@Description In a cluster it has every node's lines, and an `unreachable` event names a node whose lines are missing.
//	@ID          bridge:serverLogs
//	@Tags        Status
//	@Produce     json,text/event-stream
//	@Param       name path string true "The server's name"
//	@Param       follow query bool false "Go on with each new line"
//	@Param       user query string false "Only the lines of this user's processes"
//	@Param       org query string false "That user's organisation"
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
	fromPeers := askPeers[ServerLog](c, h.Peers)
	lines, _ := server.Log.After(0)
	log := ServerLog{Lines: []LogLine{}}
	for _, line := range lines {
		if isWanted(c, line) {
			log.Lines = append(log.Lines, h.describeLine(line))
		}
	}
	for _, peer := range fromPeers() {
		log.Lines = append(log.Lines, peer.reply.Lines...)
		if peer.err != nil {
			log.Unreachable = append(log.Unreachable, NodeFailure{peer.node, peer.err.Error()})
		}
	}
	if h.Peers != nil {
		slices.SortStableFunc(log.Lines, compareTimes)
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
	var relays sync.WaitGroup
	defer relays.Wait()
	ctx, cancel := context.WithCancel(c.Request().Context())
	defer cancel()
	if h.Peers != nil {
		relays.Go(func() { h.followPeers(ctx, c.Request(), stream) })
	}
	for last := 0; ; {
		lines, grown := log.After(last)
		for _, line := range lines {
			if isWanted(c, line) {
				stream.Send("log", rawjson.Marshal(h.describeLine(line)))
			}
			last = line.Number
		}
		if grown == nil {
			return nil
		}
		select {
		case <-grown:
			continue
		case <-ctx.Done():
		case <-guard.Caller(c).Principal.Ended():
		case <-h.Hub.Closed():
		}
		return nil
	}
}

// followPeers adds the lines of each other node to a stream, until ctx ends.
func (h Operate) followPeers(ctx context.Context, request *http.Request, stream *sse.Single) {
	var relays sync.WaitGroup
	defer relays.Wait()
	followed := map[string]bool{}
	for ctx.Err() == nil {
		for _, node := range h.Peers.Others(request) {
			if followed[node] {
				continue
			}
			followed[node] = true
			relays.Go(func() {
				err := h.relayLog(ctx, request, node, stream)
				if ctx.Err() == nil {
					stream.Send("unreachable", rawjson.Marshal(NodeFailure{node, err.Error()}))
				}
			})
		}
		_ = wait.Sleep(ctx, findNodesEvery)
	}
}

// relayLog copies one node's lines to a stream, and returns why they have stopped.
func (h Operate) relayLog(ctx context.Context, request *http.Request, node string, stream *sse.Single) error {
	body, err := openPeer(ctx, h.Peers, request, node)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	for lines := bufio.NewScanner(body); lines.Scan(); {
		var event struct {
			Type string  `json:"type"`
			Data LogLine `json:"data"`
		}
		data, _ := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if rawjson.Unmarshal(data, &event) == nil && event.Type == "log" {
			stream.Send("log", rawjson.Marshal(event.Data))
		}
	}
	return errors.New("its log has ended: the node has stopped, or no longer has the server")
}

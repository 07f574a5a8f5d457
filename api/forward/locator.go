package forward

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// maxShortMessage is the size beyond which a message is neither a handshake nor a request for a list.
const maxShortMessage = 16 << 10

// locator reads from each kind of request what its node depends on.
type locator struct{ affinity *cluster.Affinity }

func (l locator) self() string { return string(l.affinity.Node) }

func requestOf(c echo.Context) cluster.Request {
	caller := guard.Caller(c)
	return cluster.Request{
		User: caller.Principal.DataOwner(), Connection: caller.Connection, Gone: caller.GoneNode, Forwarded: isForwarded(c.Request()),
	}
}

func (l locator) call(c echo.Context) (string, error) {
	// A wait is as long as a stream on the node that only passes it on, too.
	if isWait(c.Request()) {
		if err := guard.ClaimOf(c).BecomeStream(); err != nil {
			return "", err
		}
	}
	return cluster.NodeOf(c.Param("id")), nil
}

func isWait(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Query().Get("wait") != ""
}

func (l locator) process(c echo.Context) (string, error) {
	return l.affinity.Locate(c.Request().Context(), requestOf(c))
}

func (l locator) list(c echo.Context) (string, error) {
	if guard.Caller(c).Principal == nil {
		return l.self(), nil
	}
	request := requestOf(c)
	request.NoHandover = true
	node, err := l.affinity.Locate(c.Request().Context(), request)
	if err != nil && !l.affinity.ByUser() { // without Redis, a connection still gets the common lists
		return l.self(), nil
	}
	return cmp.Or(node, l.self()), err
}

func (l locator) status(c echo.Context) (string, error) {
	if guard.Caller(c).Principal.Admin {
		return l.self(), nil
	}
	return l.list(c)
}

func (l locator) user(c echo.Context, user string) (string, error) {
	request := requestOf(c)
	request.User, request.Connection, request.NoHandover = user, "", true
	node, err := l.affinity.Locate(c.Request().Context(), request)
	return cmp.Or(node, l.self()), err
}

func (l locator) link(c echo.Context) (string, error) {
	node, err := l.list(c)
	if err == nil && node != l.self() && cluster.NodeOf(c.Param("id")) == l.self() { // the other node would send it back
		return "", fault.New(fault.NotFound, "the process that made this link has ended: try its URI with GET /resources/read")
	}
	return node, err
}

// session turns away a session whose user has moved, since its calls would start a second process.
func (l locator) session(c echo.Context, id string) (string, error) {
	node := cluster.NodeOf(id)
	if node != l.self() || l.affinity.Members.Draining() || !l.affinity.ByUser() {
		return node, nil
	}
	request := requestOf(c)
	request.Forwarded, request.NoHandover = true, true // a cache that names another node is not enough to end a session
	ownerNode, err := l.affinity.Locate(c.Request().Context(), request)
	if err == nil && ownerNode != node {
		return "", fault.New(fault.NotFound, "this session has ended, since its user has moved to another node: start a new one")
	}
	return node, err
}

func (l locator) sse(c echo.Context) (string, error) {
	if c.Request().Method == http.MethodGet {
		return l.process(c)
	}
	return l.session(c, c.QueryParam("sessionId"))
}

func (l locator) mcp(c echo.Context) (string, error) {
	header, body := c.Request().Header, guard.Body(c)
	stateless := header.Get(mcp.HeaderRevision) == mcp.Stateless
	if id := header.Get(mcp.HeaderSession); id != "" && !stateless {
		node, err := l.session(c, id)
		if (err != nil || node != l.self()) && methodOf(body) == mcp.Initialize { // which opens a new session, whatever the header says
			return l.process(c)
		}
		return node, err
	}
	if stateless && rawjson.Valid(body) {
		params := rawjson.Split(rawjson.Get(body, "params"))
		if node := cluster.NodeOf(params.Text("requestState")); node != "" {
			if l.affinity.ByUser() { // an answer may run the tool again, so it follows a user who has moved
				return l.list(c)
			}
			return node, nil
		}
		if task := params.Text("taskId"); task != "" && strings.HasPrefix(rawjson.Split(body).Text("method"), "tasks/") {
			return l.affinity.Task(c.Request().Context(), guard.Caller(c), task)
		}
	}
	if strings.HasSuffix(methodOf(body), "/list") {
		return l.list(c)
	}
	return l.process(c)
}

// methodOf returns the method of a short message, or "".
func methodOf(body []byte) string {
	if len(body) > maxShortMessage || !rawjson.Valid(body) || rawjson.IsArray(body) {
		return ""
	}
	return rawjson.Split(body).Text("method")
}

package rest

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/links"
	"mcpbridge/bridge/notify"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/sse"
)

// Events serves the event streams, and the tickets that open them.
type Events struct {
	Notifier  *notify.Notifier
	Hub       *sse.Hub
	Links     *links.Links
	Directory *bridge.Directory
	PublicURL string
}

// Mount adds the routes. A stream is served where its user's processes are, since the notices about them arise there.
func (h Events) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	events := e.Group("/events")
	events.GET("", h.pickedEvents, guards.For(guard.Needs{Stream: true, OwnerNode: ownerNode})...)
	events.GET("/:id", h.namedEvents, guards.For(guard.Needs{Stream: true, Link: streamLink, OwnerNode: ownerNode})...)
	events.POST("/:id/ticket", h.issueTicket, guards.For(guard.Needs{})...)
}

// namedEvents streams one connection's events.
//
//	@Summary     Open an event stream
//	@Description Server-sent events of the calls that carry this id as `X-Connection-Id`. Each is `{"type", "data", "timestamp"}`. \
//	@Description The stream does not end, so try it with `curl -N` or `EventSource`.
//	@ID          bridge:events
//	@Tags        Events
//	@Produce     text/event-stream
//	@Param       id path string true "An id of your choice: up to 128 of A-Z a-z 0-9 _ . -"
//	@Param       Last-Event-ID header string false "Resume after this event"
//	@Param       lastEventId query string false "The same, for a new EventSource"
//	@Param       once query bool false "End the reply after the events so far, to poll without holding a connection"
//	@Param       ticket query string false "From /events/{id}/ticket, in place of a credential"
//	@Success     200 {string} string "The stream"
//	@Failure     400 {object} Problem
//	@Router      /events/{id} [get]
func (h Events) namedEvents(c echo.Context) error {
	id := c.Param("id")
	if err := guard.CheckConnectionID(id); err != nil {
		return err
	}
	if ticket := c.QueryParam("ticket"); ticket != "" {
		defer h.Links.Hold(links.Stream(id), ticket)()
	}
	return h.serveEvents(c, id, false)
}

// pickedEvents streams the events of a connection whose id the bridge picks.
//
//	@Summary     Open an event stream with a new id
//	@Description The first event, `connected`, tells the id. A reconnect keeps it.
//	@ID          bridge:newEvents
//	@Tags        Events
//	@Produce     text/event-stream
//	@Param       Last-Event-ID header string false "Resume after this event"
//	@Success     200 {string} string "The stream"
//	@Router      /events [get]
func (h Events) pickedEvents(c echo.Context) error {
	return h.serveEvents(c, sse.PickID(lastEventID(c)), true)
}

func lastEventID(c echo.Context) string {
	return cmp.Or(c.Request().Header.Get("Last-Event-ID"), c.QueryParam("lastEventId"))
}

func (h Events) serveEvents(c echo.Context, id string, picked bool) error {
	caller := *guard.Caller(c)
	caller.Connection = id
	owner := caller.Principal.Owner()
	return h.Hub.Serve(c.Response(), c.Request(), sse.Reader{
		Key: sse.Key{Owner: owner, ID: id}, Picked: picked, LastEventID: lastEventID(c), Once: c.QueryParam("once") == "true",
		Ended: caller.Principal.Ended(), Expired: caller.Principal.Expiry(), Accepts: h.callsOpenTo(&caller),
		Feed: func() func() {
			return h.Notifier.Watch(caller, func(notice notify.Notice) { h.publishNotice(owner, id, notice) }).Close
		},
	})
}

// callsOpenTo keeps a reader from the events of calls that another of its user's credentials made, and that it could not have.
func (h Events) callsOpenTo(caller *bridge.Caller) func(terms string) bool {
	// Most events follow one of the same call.
	var judgedBy *bridge.Routing
	var judged string
	var isOpen bool
	return func(terms string) bool {
		if routing := h.Directory.Routing(); routing != judgedBy || terms != judged {
			judgedBy, judged = routing, terms
			isOpen = routing.CouldHaveMade(caller, bridge.Terms(terms))
		}
		return isOpen
	}
}

func (h Events) publishNotice(owner, id string, notice notify.Notice) {
	server := rawjson.Text("server", notice.Server)
	switch {
	case notice.Status != nil:
		h.Hub.Notify(owner, id, "server_status", rawjson.Build(server, rawjson.Text("state", string(notice.Status.State)),
			rawjson.Field("restarts", rawjson.Int(int64(notice.Status.Restarts))),
			rawjson.Field("last_exit", rawjson.Marshal(orNil(notice.Status.LastExit)))))
	case notice.Method == mcp.ToolsChanged:
		h.Hub.Notify(owner, id, "tools_changed", rawjson.Build(server))
	}
}

// Ticket is the reply of /events/{id}/ticket.
type Ticket struct {
	// For new EventSource(url).
	URL string `json:"url" validate:"required"`
} // @name Ticket

// issueTicket lets a browser open a stream with auth on.
//
//	@Summary     Get a URL for an EventSource
//	@Description An `EventSource` cannot send a header. \
//	@Description This URL opens one stream, across reconnects, until a minute after it was last in use or until the credential ends.
//	@ID          bridge:ticket
//	@Tags        Events
//	@Param       id path string true "The stream's id"
//	@Success     200 {object} Ticket
//	@Router      /events/{id}/ticket [post]
func (h Events) issueTicket(c echo.Context) error {
	id := c.Param("id")
	if err := guard.CheckConnectionID(id); err != nil {
		return err
	}
	ticket, err := h.Links.Ticket(c.Request().Context(), guard.Caller(c).Principal, links.Stream(id))
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(Ticket{URL: h.PublicURL + "/events/" + id + "?ticket=" + ticket}))
}

func streamLink(c echo.Context) (links.Target, string) {
	return links.Stream(c.Param("id")), c.QueryParam("ticket")
}

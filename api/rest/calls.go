package rest

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/async"
	"mcpbridge/api/guard"
	"mcpbridge/bridge"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// cancelWithin is how long DELETE waits for the call to show that it has ended.
const cancelWithin = 5 * time.Second

// Calls serves the state of background calls, and takes their answers.
type Calls struct{ Jobs *jobs.Runner }

// Mount adds the routes.
func (h Calls) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	calls := e.Group("/calls")
	calls.Match(getOrHead, "", h.listCalls, guards.For(guard.Needs{})...)
	calls.Match(getOrHead, "/:id", h.getCall, guards.For(guard.Needs{OwnerNode: ownerNode})...)
	// These two end calls, so a full bridge must still take them.
	calls.DELETE("/:id", h.cancelCall, guards.For(guard.Needs{SkipLoadLimit: true, OwnerNode: ownerNode})...)
	calls.POST("/:id/input", h.answerCall, guards.For(guard.Needs{SkipLoadLimit: true, Body: true, OwnerNode: ownerNode})...)
}

// CallDocument is the state of a call.
type CallDocument struct {
	ID     string `json:"id" validate:"required"`
	Tool   string `json:"tool" validate:"required"`
	Status string `json:"status" validate:"required" enums:"running,input_required,completed,failed,cancelled"`
	// Whose it is: only where an admin is shown everybody's calls.
	Principal string `json:"principal"`
	// Grows with each change. Give it as `after` to wait for the next.
	Version int `json:"version" validate:"required"`
	// The latest: progress, current, total and message.
	Progress map[string]any `json:"progress" validate:"required" extensions:"x-nullable"`
	// The open questions, as MCP inputRequests.
	Requests map[string]any `json:"requests" validate:"required" extensions:"x-nullable"`
	// The MCP result. A list leaves it out.
	Result map[string]any `json:"result" extensions:"x-nullable"`
	// A problem document.
	Error map[string]any `json:"error" validate:"required" extensions:"x-nullable"`
	Media []Media        `json:"media" validate:"required"`
	// What appeared or changed in your folder while the call ran, apart from uploads. A list leaves it out.
	Files []StoredFile `json:"files"`
	// Set if `files` leaves some out.
	MoreFiles bool `json:"more_files"`
	// Only for a tool that has an MCP App, and not in a list.
	Arguments map[string]any `json:"arguments"`
	// The ended call's server, if that takes your own keys.
	KeyedServer string `json:"keyed_server"`
	// The server's name, if this was the first reply since your process of it was replaced.
	ServerRestarted string `json:"server_restarted"`
} // @name Call

// CallList is the reply of /calls.
type CallList struct {
	Calls []CallDocument `json:"calls" validate:"required"`
} // @name CallList

// CallInput is the body of /calls/{id}/input.
type CallInput struct {
	// By the key of the question: {"action": "accept", "content": {...}}, or the action decline or cancel.
	Responses map[string]any `json:"responses" validate:"required"`
} // @name CallInput

// listCalls lists the caller's calls.
//
//	@Summary     List your calls
//	@Description The newest first. Where callers share a token or have none, only those of the given connection. \
//	@Description An admin who gives none gets everybody's, the running ones first.
//	@ID          bridge:listCalls
//	@Tags        Calls
//	@Param       X-Connection-Id header string false "Only the calls that carried this id"
//	@Param       key query string false "Only the call that this Idempotency-Key stands for, under any connection"
//	@Success     200 {object} CallList
//	@Failure     409 {object} Problem "conflict: the call of this key is no longer kept"
//	@Router      /calls [get]
func (h Calls) listCalls(c echo.Context) error {
	documents, err := h.list(c.Request().Context(), guard.Caller(c), c.QueryParam("key"))
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Build(rawjson.Field("calls", rawjson.Array(documents))))
}

func (h Calls) list(ctx context.Context, caller *bridge.Caller, key string) ([][]byte, error) {
	switch {
	case key != "":
		return h.Jobs.ListByKey(ctx, caller, key)
	case caller.Connection == "" && caller.Principal.Admin:
		return h.Jobs.List(ctx, caller, jobs.Everybody)
	case caller.Connection == "" && caller.Principal.Shared:
		return nil, nil
	}
	return h.Jobs.List(ctx, caller, caller.Principal.Owner())
}

func (h Calls) findCall(c echo.Context) (*jobs.Job, error) {
	return h.Jobs.Job(c.Request().Context(), guard.Caller(c), c.Param("id"))
}

// getCall gives a call's document.
//
//	@Summary     Get a call, or wait for it to change
//	@Description An admin gets anyone's, with its error and without its result.
//	@ID          bridge:getCall
//	@Tags        Calls
//	@Param       id path string true "The call's id"
//	@Param       wait query string false "Wait this long for a change, such as 30s; at most 55s"
//	@Param       after query int false "The version that you have, so that no change is missed"
//	@Success     200 {object} CallDocument
//	@Failure     404 {object} Problem
//	@Router      /calls/{id} [get]
func (h Calls) getCall(c echo.Context) error {
	wait, after, err := readWait(c.QueryParam("wait"), c.QueryParam("after"))
	if err != nil {
		return err
	}
	call, err := h.findCall(c)
	if caller := guard.Caller(c); fault.Is(err, fault.NotFound) && caller.Principal.InEveryOrg() {
		if another, _ := h.Jobs.AnyJob(c.Request().Context(), caller, c.Param("id")); another != nil {
			return replyFresh(c, http.StatusOK, another.Summary())
		}
	}
	if err != nil {
		return err
	}
	if wait > 0 {
		if err := guard.ClaimOf(c).BecomeStream(); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(c.Request().Context(), wait)
		defer cancel()
		call.AwaitChange(ctx, after)
		if guard.Caller(c).Principal.HasEnded() {
			return fault.New(fault.Unauthorized, "the credential expired or was revoked during the wait: ask again with a new one")
		}
	}
	return replyFresh(c, http.StatusOK, call.Document()...)
}

func readWait(waitText, afterText string) (wait time.Duration, after int64, err error) {
	if waitText != "" {
		if _, notNumber := strconv.ParseFloat(waitText, 64); notNumber == nil {
			waitText += "s"
		}
		wait, err = time.ParseDuration(waitText)
		if err != nil || wait < 0 {
			return 0, 0, fault.New(fault.BadRequest, "wait must be a duration, such as 30s")
		}
	}
	if afterText != "" {
		after, err = strconv.ParseInt(afterText, 10, 64)
		if err != nil {
			return 0, 0, fault.New(fault.BadRequest, "after must be the version of the call's document")
		}
	}
	return min(wait, async.MaxWait), after, nil
}

// cancelCall cancels a call.
//
//	@Summary     Cancel a call
//	@Description The server is told. A call that has already ended stays as it is. An admin may cancel anyone's.
//	@ID          bridge:cancelCall
//	@Tags        Calls
//	@Param       id path string true "The call's id"
//	@Success     200 {object} CallDocument
//	@Failure     404,409 {object} Problem
//	@Failure     502 {object} Problem "server_failed: in a cluster, the node that holds the call died with this request"
//	@Router      /calls/{id} [delete]
func (h Calls) cancelCall(c echo.Context) error {
	caller, find := guard.Caller(c), h.Jobs.Job
	if caller.Principal.Admin {
		find = h.Jobs.AnyJob
	}
	call, err := find(c.Request().Context(), caller, c.Param("id"))
	if err != nil {
		return err
	}
	if err := call.Cancel(caller.Principal); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), cancelWithin)
	defer cancel()
	_, _ = call.Outcome(ctx) // the document holds it
	if !call.IsOwnedBy(caller.Principal) {
		return replyFresh(c, http.StatusOK, call.Summary())
	}
	return replyFresh(c, http.StatusOK, call.Document()...)
}

// answerCall answers a tool's question.
//
//	@Summary     Answer a tool's question
//	@Description An answer is checked against the question's `requestedSchema`. One that does not fit leaves the question open.
//	@ID          bridge:answerCall
//	@Tags        Calls
//	@Param       id path string true "The call's id"
//	@Param       input body CallInput true "The answers"
//	@Success     200 {object} CallDocument
//	@Failure     404,409,422 {object} Problem
//	@Failure     502 {object} Problem "server_failed: in a cluster, the node that holds the call died with this request"
//	@Router      /calls/{id}/input [post]
func (h Calls) answerCall(c echo.Context) error {
	body, err := guard.JSONBody(c)
	if err != nil {
		return err
	}
	call, err := h.findCall(c)
	if err != nil {
		return err
	}
	responses := rawjson.Split(rawjson.Get(body, "responses"))
	if len(responses) == 0 {
		return fault.New(fault.BadRequest, `the body needs responses: send {"responses": {KEY: {"action": "accept", "content": {...}}}}`)
	}
	if err := call.Answer(responses); err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, call.Document()...)
}

package rest

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/observe/activity"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// UserDetails is what one user has, and what has become of their calls.
type UserDetails struct {
	Principal string `json:"principal" validate:"required"`
	// Absent for a user of no organisation.
	Org       string        `json:"org,omitempty"`
	Processes []UserProcess `json:"processes" validate:"required"`
	Disk      UserDisk      `json:"disk" validate:"required"`
	// The servers at which they have signed in or set a key.
	Accounts []string  `json:"accounts" validate:"required"`
	Calls    UserCalls `json:"calls" validate:"required"`
	// The last ten, newest first.
	Failures []UserFailure `json:"failures" validate:"required"`
} // @name UserDetails

// UserProcess is one that runs, starts or fails for a user.
type UserProcess struct {
	Server string `json:"server" validate:"required"`
	State  string `json:"state" validate:"required"`
	// In bytes. It is 0 where it cannot be measured.
	Memory   int64  `json:"memory" validate:"required"`
	LastExit string `json:"last_exit,omitempty"`
} // @name UserProcess

// UserDisk is the bytes in a user's folders.
type UserDisk struct {
	Files   int64 `json:"files" validate:"required"`
	Servers int64 `json:"servers" validate:"required"`
} // @name UserDisk

// UserCalls counts a user's calls on their node.
type UserCalls struct {
	// Absent if they have made none.
	Since   time.Time `json:"since,omitzero"`
	Total   int64     `json:"total" validate:"required"`
	Failed  int64     `json:"failed" validate:"required"`
	Refused int64     `json:"refused" validate:"required"`
} // @name UserCalls

// UserFailure is a call that failed or was refused.
type UserFailure struct {
	Time      time.Time `json:"time" validate:"required"`
	RequestID string    `json:"request_id" validate:"required"`
	Server    string    `json:"server" validate:"required"`
	Tool      string    `json:"tool" validate:"required"`
	Code      string    `json:"code" validate:"required"`
	Detail    string    `json:"detail" validate:"required"`
} // @name UserFailure

// getUser describes one user.
//
//	@Summary     Look into one user
//	@Description For admins.
//	@ID          bridge:getUser
//	@Tags        Users
//	@Param       id path string true "Your app's id for the user, or a principal such as key:ID or sub:ID"
//	@Param       org query string false "The user's organisation"
//	@Success     200 {object} UserDetails
//	@Failure     403 {object} Problem
//	@Router      /v1/users/{id} [get]
func (h Users) getUser(c echo.Context) error {
	if h.App.Directory.Settings().Auth.Enabled() && !guard.Caller(c).Principal.Admin {
		return fault.New(fault.Forbidden, "only the admin token may look into a user")
	}
	user := auth.NameOf(c.QueryParam("org"), c.Param("id"))
	describe := func(c echo.Context) error {
		details, err := h.detailsOf(c.Request().Context(), user)
		if err != nil {
			return err
		}
		return replyFresh(c, http.StatusOK, rawjson.Marshal(details))
	}
	if h.OwnerNode == nil {
		return describe(c)
	}
	return h.OwnerNode(user.Owner())(describe)(c)
}

func (h Users) detailsOf(ctx context.Context, user auth.Name) (details UserDetails, err error) {
	owner := user.Owner()
	details.Principal, details.Org = user.ID, user.Org
	for _, process := range h.App.Processes(owner) {
		details.Processes = append(details.Processes, UserProcess{process.Server, string(process.State), process.Memory, process.LastExit})
	}
	details.Calls, details.Failures = describeActivity(h.App.Activity.Of(owner))
	if h.App.Directory.Settings().UsersDir != "" {
		details.Disk.Files, details.Disk.Servers, err = h.App.Users.Folders.Store.Of(owner).Sizes(ctx)
	}
	if err == nil {
		details.Accounts, err = h.App.Accounts.Connected(ctx, owner)
	}
	return details, err
}

func describeActivity(summary activity.Summary) (calls UserCalls, failures []UserFailure) {
	for _, f := range summary.Failures {
		failures = append(failures, UserFailure{f.Time.UTC(), f.RequestID, f.Server, f.Tool, string(f.Code), f.Detail})
	}
	return UserCalls{summary.Since.UTC(), summary.Calls, summary.Failed, summary.Refused}, failures
}

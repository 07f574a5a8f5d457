package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/oauth"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/rawjson"
)

// Me tells callers who they are.
type Me struct {
	Folders *users.Folders
	// OAuth is nil when it is off.
	OAuth *oauth.AuthorizationServer
}

// Mount adds the route.
func (h Me) Mount(e *echo.Echo, guards *guard.Guards) {
	e.GET("/v1/me", h.me, guards.For(guard.Needs{Browser: browsersUser(h.OAuth)})...)
}

// Identity is the reply of /v1/me.
type Identity struct {
	Principal string `json:"principal" validate:"required"`
	// Whether /files has a folder for the caller.
	HasFolder bool `json:"hasFolder" validate:"required"`
} // @name Identity

// me describes the caller.
//
//	@Summary     Who you are
//	@ID          bridge:me
//	@Tags        Users
//	@Success     200 {object} Identity
//	@Router      /v1/me [get]
func (h Me) me(c echo.Context) error {
	_, err := h.Folders.Of(guard.Caller(c))
	return replyFresh(c, http.StatusOK, rawjson.Marshal(Identity{guard.Caller(c).Principal.Label(), err == nil}))
}

package rest

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/usertokens"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// Users lets a web app's backend mint tokens for its users, and delete them. An admin can look into one.
type Users struct {
	App *app.App
	// Tokens is nil when user tokens are off.
	Tokens *usertokens.Tokens
	// OwnerNode is set in a cluster, where it passes a request to the node of a user's processes.
	OwnerNode func(user string) echo.MiddlewareFunc
	// Announce is set in a cluster, where it has another node's Announced called.
	Announce func(ctx context.Context, node, user, token string)
}

// Mount adds the routes.
func (h Users) Mount(e *echo.Echo, guards *guard.Guards) {
	on := guard.Check(h.checkOn)
	e.POST("/v1/tokens", h.mintToken, append(guards.For(guard.Needs{NoImpersonation: true, Body: true}), on)...)
	e.GET("/v1/users/:id", h.getUser, guards.For(guard.Needs{NoImpersonation: true})...)
	e.DELETE("/v1/users/:id", h.deleteUser, append(guards.For(guard.Needs{NoImpersonation: true, SkipLoadLimit: true}), on)...)
}

func (h Users) checkOn(echo.Context) error {
	if h.Tokens == nil {
		return fault.New(fault.Forbidden, "user tokens are off: set auth.userTokens: true in the bridge's settings, and restart it")
	}
	return nil
}

// TokenRequest is the terms of a user token.
type TokenRequest struct {
	// Your app's own id for the user.
	User string `json:"user" validate:"required"`
	// Absent means those of the credential that asks.
	Roles    []string `json:"roles"`
	Toolsets []string `json:"toolsets"`
	Org      string   `json:"org"`
	// For ${claim:NAME} and policy rules.
	Claims rawjson.Raw `json:"claims" swaggertype:"object"`
	// Seconds: 900 by default, and a day at most.
	ExpiresIn *int32 `json:"expiresIn"`
} // @name TokenRequest

// TokenDocument is a new user token.
type TokenDocument struct {
	Token string `json:"token" validate:"required"`
	// Unix seconds.
	ExpiresAt int64  `json:"expiresAt" validate:"required"`
	Principal string `json:"principal" validate:"required"`
} // @name Token

// mintToken makes a token for a user.
//
//	@Summary     Mint a token for one of your users
//	@Description For the admin token, or a credential with the role `service`, which cannot give more than it has.
//	@ID          bridge:mintToken
//	@Tags        Users
//	@Param       body body TokenRequest true "The token's terms"
//	@Success     200 {object} TokenDocument
//	@Failure     400,403,503 {object} Problem
//	@Router      /v1/tokens [post]
func (h Users) mintToken(c echo.Context) error {
	const form = `{"user": text, "roles": [names], "toolsets": [names], "org": text, "claims": {...}, "expiresIn": whole seconds}`
	minter := guard.Caller(c).Principal
	if _, err := minter.Delegate(); err != nil {
		return err
	}
	var asked TokenRequest
	if err := decodeStrictly(c, &asked, form); err != nil {
		return err
	}
	terms := usertokens.Terms{User: asked.User, Roles: asked.Roles, Toolsets: asked.Toolsets, Org: asked.Org}
	if !rawjson.Absent(asked.Claims) {
		terms.Claims = asked.Claims
	}
	if asked.ExpiresIn != nil {
		terms.ExpiresIn = time.Duration(cmp.Or(*asked.ExpiresIn, -1)) * time.Second // 0 is refused, and not taken for the default
	}
	minted, err := h.Tokens.Mint(h.App.Directory.Settings(), minter, terms)
	if err != nil {
		return err
	}
	holder := h.holderOf(minted.Owner, minted.Token)
	if h.Announce != nil {
		holder.Tell = func(ctx context.Context, node string) { h.Announce(ctx, node, minted.Owner, minted.Token) }
	}
	h.App.ExpectHolder(holder)
	return replyFresh(c, http.StatusOK, rawjson.Marshal(TokenDocument{minted.Token, minted.Expires.Unix(), minted.Principal}))
}

// Announced hears of a token that another node has minted for one of this node's users.
func (h Users) Announced(user, token string) {
	if h.Tokens != nil {
		h.App.ExpectHolder(h.holderOf(user, token))
	}
}

func (h Users) holderOf(user, token string) app.Holder {
	return app.Holder{User: user, Verify: func(ctx context.Context) (*auth.Principal, error) { return h.Tokens.Verify(ctx, token) }}
}

// DeletedUser is the reply of a deletion.
type DeletedUser struct {
	Principal string `json:"principal" validate:"required"`
	// Absent for a user of no organisation.
	Org string `json:"org,omitempty"`
	// How many `processes` and `accounts` were ended, and with `data` how many `calls` and `folders` were removed.
	// If all are 0, the id or the organisation may be wrong.
	Found map[string]int `json:"found" validate:"required"`
} // @name DeletedUser

// deleteUser ends all that a user has.
//
//	@Summary     Delete one of your users
//	@Description Their tokens, calls, processes and connected accounts end at once. A token that is minted later works. \
//	@Description It is refused if the user has anything of a server that your credential may not use.
//	@ID          bridge:deleteUser
//	@Tags        Users
//	@Param       id path string true "Your app's id for the user"
//	@Param       org query string false "The user's organisation"
//	@Param       data query bool false "Also remove their folder and results"
//	@Success     200 {object} DeletedUser
//	@Failure     400,403,429,503 {object} Problem
//	@Router      /v1/users/{id} [delete]
func (h Users) deleteUser(c echo.Context) error {
	user, err := h.Tokens.User(h.App.Directory.Settings(), guard.Caller(c).Principal, c.QueryParam("org"), c.Param("id"))
	if err != nil {
		return err
	}
	withData, err := strconv.ParseBool(cmp.Or(c.QueryParam("data"), "false"))
	if err != nil {
		return fault.New(fault.BadRequest, "data must be true or false")
	}
	ctx := context.WithoutCancel(c.Request().Context())
	end := func(c echo.Context) error {
		found, err := h.App.Users.Delete(ctx, users.Request{By: guard.Caller(c).Principal, User: user, WithData: withData})
		if err != nil {
			return err
		}
		return replyFresh(c, http.StatusOK, rawjson.Marshal(DeletedUser{Principal: user.ID, Org: user.Org, Found: found}))
	}
	if h.OwnerNode == nil {
		return end(c)
	}
	// Only the owner node can wait for the processes, which could write to the folder again. It must finish even if the caller leaves.
	c.SetRequest(c.Request().WithContext(ctx))
	return h.OwnerNode(user.Owner())(end)(c)
}

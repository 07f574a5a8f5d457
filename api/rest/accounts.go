package rest

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"mcpbridge/api/guard"
	"mcpbridge/api/oauth"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/accounts"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const maxReturnURL = 1024

// Accounts serves the caller's keys and accounts at servers, and the pages of a sign-in.
type Accounts struct {
	Accounts  *accounts.Accounts
	Directory *bridge.Directory
	Site      *guard.Site
	// OAuth is nil when it is off.
	OAuth *oauth.AuthorizationServer
}

// Mount adds the routes.
func (h Accounts) Mount(e *echo.Echo, guards *guard.Guards, ownerNode echo.MiddlewareFunc) {
	guarded := guards.For(guard.Needs{Org: true, Body: true, Browser: browsersUser(h.OAuth), OwnerNode: ownerNode})
	open := guards.For(guard.Needs{Open: true})
	e.Match(getOrHead, "/accounts", h.listAccounts, guarded...)
	e.POST("/accounts/:server", h.beginSignIn, guarded...)
	e.PUT("/accounts/:server", h.setSecrets, guarded...)
	e.DELETE("/accounts/:server", h.disconnect, guarded...)
	e.POST("/sign-in/finish", h.finishSignIn, guards.For(guard.Needs{Body: true, Browser: browsersUser(h.OAuth), OwnerNode: ownerNode})...)
	e.GET(accounts.StartPath, h.startPage, open...)
	e.GET(accounts.CallbackPath, h.callbackPage, open...)
	e.GET(accounts.ClientPath, func(c echo.Context) error { return reply(c, http.StatusOK, h.Accounts.ClientDocument()) }, open...)
}

// Account is the caller's state at one server.
type Account struct {
	Server string `json:"server" validate:"required"`
	// It is connected once nothing is lacking.
	State  string   `json:"state" validate:"required" enums:"connected,disconnected"`
	Scopes []string `json:"scopes,omitempty"`
	// The keys that the server takes from each user.
	Secrets []Secret `json:"secrets,omitempty"`
	// Only for a server that takes a sign-in as well as keys.
	SignedIn *bool `json:"signedIn,omitzero"`
} // @name Account

// Secret is a key that a server takes. Its value is never given out.
type Secret struct {
	Name        string `json:"name" validate:"required"`
	Title       string `json:"title" validate:"required"`
	Description string `json:"description" validate:"required"`
	Optional    bool   `json:"optional" validate:"required"`
	Sensitive   bool   `json:"sensitive" validate:"required"`
	Set         bool   `json:"set" validate:"required"`
} // @name Secret

// Secrets is the body of PUT /accounts/{server}.
type Secrets struct {
	// By their names. One that is left out is kept, and an empty one is removed.
	Secrets map[string]string `json:"secrets" validate:"required"`
} // @name Secrets

func accountOf(state accounts.State) Account {
	account := Account{Server: state.Server, State: "disconnected"}
	if state.Connected {
		account.State, account.Scopes = "connected", state.Scopes
	}
	for _, s := range state.Secrets {
		account.Secrets = append(account.Secrets, Secret{s.Name, cmp.Or(s.Title, s.Name), s.Description, s.Optional, s.Sensitive, s.IsSet})
	}
	if state.TakesSignIn && state.Secrets != nil {
		account.SignedIn = &state.IsSignedIn
	}
	return account
}

// AccountList is the reply of /accounts.
type AccountList struct {
	Accounts []Account `json:"accounts" validate:"required"`
} // @name AccountList

// SignInLink is where a user signs in.
type SignInLink struct {
	// Open it in a browser. Add `&return=PAGE` to have your own page finish the sign-in.
	URL string `json:"url" validate:"required"`
} // @name SignInLink

// SignInAnswer is what the authorization server has sent back.
type SignInAnswer struct {
	// The value after `#mcp-sign-in=` in the URL of the page that the sign-in returned to, unescaped once.
	Answer string `json:"answer" validate:"required"`
} // @name SignInAnswer

// listAccounts lists the servers that want a sign-in or keys.
//
//	@Summary     List your accounts
//	@ID          bridge:listAccounts
//	@Tags        Accounts
//	@Success     200 {object} AccountList
//	@Failure     400 {object} Problem
//	@Router      /accounts [get]
func (h Accounts) listAccounts(c echo.Context) error {
	states, err := h.Accounts.List(c.Request().Context(), guard.Caller(c))
	if err != nil {
		return err
	}
	var list AccountList
	for _, state := range states {
		list.Accounts = append(list.Accounts, accountOf(state))
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(list))
}

// beginSignIn gives the link of a sign-in.
//
//	@Summary     Begin to sign in to a server
//	@ID          bridge:beginSignIn
//	@Tags        Accounts
//	@Param       server path string true "The server's name"
//	@Success     200 {object} SignInLink
//	@Failure     400,404,502 {object} Problem
//	@Router      /accounts/{server} [post]
func (h Accounts) beginSignIn(c echo.Context) error {
	link, err := h.Accounts.Begin(c.Request().Context(), guard.Caller(c), c.Param("server"))
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(SignInLink{link}))
}

// setSecrets stores the caller's keys.
//
//	@Summary     Set your keys for a server
//	@Description Your next call uses them.
//	@ID          bridge:setSecrets
//	@Tags        Accounts
//	@Param       server path string true "The server's name"
//	@Param       body body Secrets true "The keys"
//	@Success     200 {object} Account
//	@Failure     400,404 {object} Problem
//	@Router      /accounts/{server} [put]
func (h Accounts) setSecrets(c echo.Context) error {
	var body Secrets
	if decodeStrictly(c, &body, "") != nil || len(body.Secrets) == 0 { // the decoder's message could quote a key
		return fault.New(fault.BadRequest, `the body must be {"secrets": {NAME: text}}: GET /accounts has the names`)
	}
	state, err := h.Accounts.SetSecrets(c.Request().Context(), guard.Caller(c), c.Param("server"), body.Secrets)
	if err != nil {
		return err
	}
	return replyFresh(c, http.StatusOK, rawjson.Marshal(accountOf(state)))
}

// disconnect ends an account.
//
//	@Summary     Remove your account and keys at a server
//	@ID          bridge:disconnect
//	@Tags        Accounts
//	@Param       server path string true "The server's name"
//	@Success     204 "The account has ended"
//	@Failure     400,404 {object} Problem
//	@Router      /accounts/{server} [delete]
func (h Accounts) disconnect(c echo.Context) error {
	if err := h.Accounts.Disconnect(c.Request().Context(), guard.Caller(c), c.Param("server")); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// finishSignIn connects the account.
//
//	@Summary     Finish a sign-in
//	@Description Only the caller who began it can.
//	@ID          bridge:finishSignIn
//	@Tags        Accounts
//	@Param       body body SignInAnswer true "What came back"
//	@Success     200 {object} Account
//	@Failure     400,403,404,502 {object} Problem
//	@Router      /sign-in/finish [post]
func (h Accounts) finishSignIn(c echo.Context) error {
	var body SignInAnswer
	if err := decodeStrictly(c, &body, `{"answer": text}`); err != nil {
		return err
	}
	answer, _ := url.ParseQuery(body.Answer) // one that is malformed has no valid state
	server, err := h.Accounts.Finish(c.Request().Context(), guard.Caller(c), answer)
	if err != nil {
		return err
	}
	_, _ = h.Directory.Catalog(c.Request().Context(), guard.Caller(c), catalog.Tools) // which tells the caller's streams of the new tools
	return replyFresh(c, http.StatusOK, rawjson.Marshal(Account{Server: server, State: "connected"}))
}

// browsersUser knows the user of the bridge's own pages by the cookie of their OAuth sign-in. issuer may be nil.
func browsersUser(issuer *oauth.AuthorizationServer) func(echo.Context) *auth.Principal {
	return func(c echo.Context) *auth.Principal {
		header := c.Request().Header
		// A GET passes the check against forged requests, and a page that the operator allows could read its reply.
		isOwnPage := slices.Contains([]string{"", "same-origin"}, header.Get("Sec-Fetch-Site"))
		if header.Get("Authorization")+header.Get("X-Api-Key") != "" || !isOwnPage {
			return nil
		}
		return issuer.BrowsersUser(c.Request())
	}
}

// startPage sends the browser to the authorization server.
func (h Accounts) startPage(c echo.Context) error {
	returnTo := c.QueryParam("return")
	if len(returnTo) > maxReturnURL {
		returnTo, _, _ = strings.Cut(returnTo, "#")
	}
	if page, err := url.Parse(returnTo); err != nil || len(returnTo) > maxReturnURL || !h.Site.AllowsPage(page, c.Request()) {
		returnTo = "" // the code must not reach a stranger's page
	}
	location, err := h.Accounts.AuthorizationURL(c.Request().Context(), c.QueryParam("state"), returnTo)
	if err != nil {
		return c.String(fault.From(err).Status(), fault.From(err).Detail)
	}
	return redirect(c, location)
}

// callbackPage connects nothing. It passes the answer to a page that can send it with the user's credential.
func (h Accounts) callbackPage(c echo.Context) error {
	page, err := h.Accounts.ReturnPage(c.QueryParam("state"))
	if err != nil {
		return c.String(fault.From(err).Status(), fault.From(err).Detail)
	}
	page, route, hasRoute := strings.Cut(page, "#")
	fragment := "#mcp-sign-in=" + url.QueryEscape(c.QueryString())
	if hasRoute {
		fragment += "&mcp-route=" + url.QueryEscape(route)
	}
	return redirect(c, cmp.Or(page, "../sign-in")+fragment)
}

func redirect(c echo.Context, location string) error {
	c.Response().Header().Set("Cache-Control", "no-store")
	c.Response().Header().Set("Referrer-Policy", "no-referrer")
	return c.Redirect(http.StatusSeeOther, location)
}

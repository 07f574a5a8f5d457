package oauth

import (
	"net/http"
	"strings"
	"time"

	"mcpbridge/bridge/access/auth"
)

// A browser in which a user has consented is known as theirs. That lets them finish a sign-in to a remote server,
// although their MCP client keeps the token. The cookie opens nothing else.

const (
	browserCookie = "bridge-browser"
	useBrowser    = "oauth browser"
)

func (s *AuthorizationServer) markBrowser(w http.ResponseWriter, grantID string) {
	http.SetCookie(w, &http.Cookie{
		Name: s.browserCookieName(), Value: pack(s.tokens, useBrowser, grantID, time.Time{}), Path: "/",
		MaxAge: 400 * 24 * 60 * 60, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(s.base, "https:"),
	})
}

func (s *AuthorizationServer) browserCookieName() string {
	if strings.HasPrefix(s.base, "https:") {
		return "__Host-" + browserCookie // a sibling domain cannot plant this one
	}
	return browserCookie
}

// BrowsersUser returns who last consented in the browser that sends a request from the bridge's own page, or nil. s may be nil.
func (s *AuthorizationServer) BrowsersUser(r *http.Request) *auth.Principal {
	if s == nil || s.sameOrigin.Check(r) != nil {
		return nil
	}
	cookie, err := r.Cookie(s.browserCookieName())
	if err != nil {
		return nil
	}
	grantID, _ := unpack[string](s.tokens, useBrowser, cookie.Value)
	principal, _ := s.principalOf(r.Context(), grantID) // without one, the page asks for a credential
	return principal
}

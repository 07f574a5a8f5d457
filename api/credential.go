package api

import (
	"net/http"
	"strings"
)

// credential returns what the request offers. One in the URL is never read, since URLs end up in logs.
func (s *Server) credential(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && token != "" {
		return strings.TrimSpace(token)
	}
	if key := r.Header.Get("X-Api-Key"); key != "" {
		return key
	}
	if cookie, err := r.Cookie("access_token"); err == nil && s.mayUseCookie(r) {
		return cookie.Value
	}
	return ""
}

// mayUseCookie keeps another site from riding on a cookie that the browser adds by itself.
func (s *Server) mayUseCookie(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return s.sites.Load().trust(origin, r, true) == named
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "cross-site" && site != "same-site"
}

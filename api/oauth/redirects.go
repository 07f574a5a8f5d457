package oauth

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
)

const maxRedirectBytes = 512

// parseRedirect returns nil for what no redirect URI may be.
func parseRedirect(uri string) *url.URL {
	parsed, err := url.Parse(uri)
	wellFormed := err == nil && parsed.Scheme != "" && parsed.Opaque == "" && parsed.User == nil
	if !wellFormed || len(uri) > maxRedirectBytes || strings.ContainsAny(uri, `#\ `) {
		return nil
	}
	return parsed
}

// portless returns an http loopback URI without its port, which may vary (RFC 8252), and "" for any other.
func portless(uri string) string {
	parsed := parseRedirect(uri)
	if parsed == nil || parsed.Scheme != "http" || !config.IsLoopback(parsed.Hostname()) {
		return ""
	}
	return parsed.Hostname() + " " + parsed.RequestURI()
}

// CheckRedirects refuses a configured redirect URI that could send a code astray.
func CheckRedirects(uris []string) error {
	for _, uri := range uris {
		if parsed := parseRedirect(uri); parsed == nil || strings.Contains(uri, "*") || parsed.Scheme == "http" && portless(uri) == "" {
			return fmt.Errorf("auth.oauth.redirectUris: %.100q must be a whole https URL, or one with an app's own scheme, "+
				"of up to %d bytes with no wildcard, user or fragment", uri, maxRedirectBytes)
		}
	}
	return nil
}

func (s *AuthorizationServer) allowsRedirect(uri string) bool {
	return slices.Contains(s.redirectURIs, uri) || portless(uri) != ""
}

func sameRedirect(registered, given string) bool {
	return registered == given || portless(given) != "" && portless(given) == portless(registered)
}

// sendBack returns the browser to a request's redirect URI, which has been checked.
func (s *AuthorizationServer) sendBack(w http.ResponseWriter, asked request, answer url.Values) {
	answer.Set("iss", s.base)
	if asked.State != "" {
		answer.Set("state", asked.State)
	}
	separator := "?"
	if strings.Contains(asked.Redirect, "?") {
		separator = "&"
	}
	redirect(w, asked.Redirect+separator+answer.Encode())
}

func (s *AuthorizationServer) sendBackRefused(w http.ResponseWriter, asked request, refused *refusal) {
	s.sendBack(w, asked, url.Values{"error": {refused.Code}, "error_description": {refused.Description}})
}

// redirect uses 303, since a 307 would post the user's key on.
func redirect(w http.ResponseWriter, location string) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
}

package guard

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

// HealthPath is served under any Host, since a probe names the bridge by its address.
const HealthPath = "/health"

const exposedHeaders = "Mcp-Session-Id, MCP-Protocol-Version, X-Request-Id, Retry-After, Location, ETag, WWW-Authenticate, " +
	"Preference-Applied, Content-Disposition, Content-Range, X-Server-Restarted"

// Site says which hosts and origins may reach the bridge. Echo's CORS middleware cannot take its place:
// that reads an empty list as *, and still runs the handler for a refused origin.
type Site struct {
	auth                     *auth.Authenticator
	publicHost, publicOrigin string
	// settings are the latest, for their lists of hosts and origins.
	settings atomic.Pointer[config.Settings]
}

// trust is how far an Origin is trusted.
type trust int

const (
	refused trust = iota
	// allowed origins may call with a credential that their script holds.
	allowed
	// named origins, like the bridge's own, may use the browser's cookie too.
	named
)

func newSite(settings *config.Settings, authenticator *auth.Authenticator) *Site {
	s := &Site{auth: authenticator}
	if public, err := url.Parse(settings.PublicURL); err == nil && public.Host != "" {
		s.publicHost = strings.ToLower(public.Hostname())
		s.publicOrigin = config.Origin(public)
	}
	s.Apply(settings)
	return s
}

// Apply takes up a reload's hosts and origins.
func (s *Site) Apply(settings *config.Settings) { s.settings.Store(settings) }

// Guard is the middleware that refuses foreign hosts and origins before any handler runs, and answers preflights.
func (s *Site) Guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r, header := c.Request(), c.Response().Header()
		if !s.AcceptsHost(r.Host) && r.URL.Path != HealthPath {
			return fault.New(fault.Forbidden, "the host %.100q is not allowed: add it with --allowed-hosts, or set --public-url", r.Host)
		}
		origin := r.Header.Get("Origin")
		if origin == "" {
			return next(c)
		}
		header.Add("Vary", "Origin")
		switch s.trust(r) {
		case refused:
			return fault.New(fault.Forbidden, "the origin %.100q is not allowed: add it with --cors-origins", origin)
		case named:
			header.Set("Access-Control-Allow-Credentials", "true")
		}
		header.Set("Access-Control-Allow-Origin", origin)
		if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
			header.Set("Access-Control-Expose-Headers", exposedHeaders)
			header.Set("Timing-Allow-Origin", origin) // from which the client learns whether connections are scarce
			return next(c)
		}
		header.Set("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE")
		// Mcp-Param-* names come from tools' schemas, so no fixed list would do.
		if requested := r.Header.Get("Access-Control-Request-Headers"); requested != "" {
			header.Set("Access-Control-Allow-Headers", requested)
		}
		header.Set("Access-Control-Max-Age", "600")
		return c.NoContent(http.StatusNoContent)
	}
}

// AcceptsHost judges a Host header. With auth on any will do: a page that rebinds its name to this address has no credential.
func (s *Site) AcceptsHost(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	hosts := s.settings.Load().AllowedHosts
	isPublic := host != "" && host == s.publicHost
	return s.auth.Enabled() || isLoopback(host) || isPublic || slices.Contains(hosts, host) || slices.Contains(hosts, "*")
}

// AllowsPage reports whether a page's origin is one that the operator has named, or is allowed by default. "*" names none.
func (s *Site) AllowsPage(page *url.URL, r *http.Request) bool {
	asPage := r.Clone(r.Context())
	asPage.Header.Set("Origin", config.Origin(page))
	trust := s.trust(asPage)
	return page.User == nil && (trust == named || trust == allowed && s.settings.Load().CORSOrigins == nil)
}

// mayUseCookie keeps another site from riding on a cookie that the browser adds by itself.
func (s *Site) mayUseCookie(r *http.Request) bool {
	if r.Header.Get("Origin") != "" {
		return s.trust(r) == named
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "cross-site" && site != "same-site"
}

func (s *Site) trust(r *http.Request) trust {
	origin, origins := strings.ToLower(r.Header.Get("Origin")), s.settings.Load().CORSOrigins
	parsed, err := url.Parse(origin)
	isWeb := err == nil && origin == parsed.Scheme+"://"+parsed.Host && (parsed.Scheme == "http" || parsed.Scheme == "https")
	switch {
	case origin == s.publicOrigin, slices.Contains(origins, origin) && origin != "*", isWeb && s.isSameOrigin(parsed, r):
		return named
	case slices.Contains(origins, "*"), origins == nil && isWeb && isLoopback(parsed.Hostname()):
		return allowed
	}
	return refused
}

func (s *Site) isSameOrigin(origin *url.URL, r *http.Request) bool {
	// A proxy may have ended TLS, so an https origin can be our own on a plain connection, but never the reverse.
	if origin.Scheme == "http" && (r.TLS != nil || strings.HasPrefix(s.publicOrigin, "https://"+origin.Host)) {
		return false
	}
	return s.AcceptsHost(r.Host) && origin.Scheme+"://"+origin.Host == config.Origin(&url.URL{Scheme: origin.Scheme, Host: r.Host})
}

// isLoopback adds the names that a browser resolves by itself.
func isLoopback(host string) bool {
	return strings.HasSuffix(host, ".localhost") || config.IsLoopback(host)
}

package oauth

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"mcpbridge/bridge/config"
)

// address is where the bridge is. It never comes from a request's headers.
type address struct {
	// base is origin + prefix, and the issuer.
	base, origin, prefix string
}

func parseAddress(text string) (address, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return address{}, fmt.Errorf("OAuth cannot use %q as the bridge's address: set --public-url", text)
	}
	origin, prefix := config.Origin(parsed), strings.TrimSuffix(parsed.EscapedPath(), "/")
	return address{base: origin + prefix, origin: origin, prefix: prefix}, nil
}

// baseFor is the bridge's address as a request spells it. Clients insist on their own spelling, and loopback has several.
func (a address) baseFor(r *http.Request) string {
	scheme, _, _ := strings.Cut(a.origin, ":")
	if spelt, err := url.Parse(scheme + "://" + r.Host); err == nil && a.isOwnOrigin(spelt) {
		return config.Origin(spelt) + a.prefix
	}
	return a.base
}

func (a address) isOwnOrigin(other *url.URL) bool {
	own, _ := url.Parse(a.origin) // parseAddress has made it
	return config.Origin(other) == a.origin ||
		config.IsLoopback(own.Hostname()) && config.IsLoopback(other.Hostname()) && own.Scheme == other.Scheme && own.Port() == other.Port()
}

// isResourcePath reports whether a path is the bridge or an MCP endpoint. Any name passes, so strangers learn no server'a.
func isResourcePath(path string) bool {
	rest, below := strings.CutPrefix(path, "/servers/")
	name, endpoint, _ := strings.Cut(rest, "/")
	return path == "" || path == "/mcp" || path == "/sse" ||
		below && (endpoint == "mcp" || endpoint == "sse") && name != "" && name == url.PathEscape(name)
}

// servesResources reports whether each RFC 8707 resource is this bridge.
func (a address) servesResources(resources []string) bool {
	for _, resource := range resources {
		if resource == "" {
			continue
		}
		parsed, err := url.Parse(resource)
		if err != nil || parsed.User != nil || parsed.Fragment != "" || !a.isOwnOrigin(parsed) {
			return false
		}
		if path, below := strings.CutPrefix(strings.TrimSuffix(parsed.EscapedPath(), "/"), a.prefix); !below || !isResourcePath(path) {
			return false
		}
	}
	return true
}

func (a address) foreignResource() *refusal {
	return &refusal{"invalid_target", "resource must be this bridge, such as " + a.base + "/mcp"}
}

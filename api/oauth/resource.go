package oauth

import (
	"net/http"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// Resource is the bridge as a protected resource. It tells clients where to get a token,
// and is the auth.Source of the AuthorizationServer's. It is safe for concurrent use.
type Resource struct {
	address
	jwt   config.JWT
	roles func() map[string]config.Access
	// consents is nil when only auth.jwt is on.
	consents *consents
}

// Close stops following the consents.
func (p *Resource) Close() {
	if p.consents != nil {
		p.consents.watcher.Close()
	}
}

// Routes are keyed "METHOD /path". A trailing * is a prefix.
func (p *Resource) Routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + resourceMetadataPath:        http.HandlerFunc(p.resourceMetadata),
		"GET " + resourceMetadataPath + "/*": http.HandlerFunc(p.resourceMetadata),
	}
}

// Challenge is the WWW-Authenticate value that goes with a failure, or is empty.
func (p *Resource) Challenge(r *http.Request, failure *fault.Error) string {
	path := r.URL.Path
	if !isResourcePath(path) {
		path = ""
	}
	// Below the prefix, since a proxy may pass nothing else on.
	challenge := `Bearer resource_metadata="` + p.baseFor(r) + resourceMetadataPath + path + `"`
	if scopes := p.scopes(); len(scopes) > 0 {
		challenge += `, scope="` + strings.Join(scopes, " ") + `"`
	}
	switch {
	case failure.Code == fault.Unauthorized:
		return challenge
	case failure.Rule == fault.RoleRule && p.jwt.Issuer != "" && strings.Count(r.Header.Get("Authorization"), ".") == 2:
		return challenge + `, error="insufficient_scope"`
	}
	return ""
}

func (p *Resource) resourceMetadata(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.EscapedPath(), resourceMetadataPath)
	if !isResourcePath(path) {
		// RFC 9728 puts the whole path, prefix and all, after the well-known one.
		path = strings.TrimPrefix(path, p.prefix)
	}
	if !isResourcePath(path) {
		writeJSON(w, http.StatusNotFound, refusal{"invalid_target", "the resources are /mcp and /servers/{name}/mcp"})
		return
	}
	var issuers []string
	if p.consents != nil {
		issuers = append(issuers, p.base)
	}
	if p.jwt.Issuer != "" {
		issuers = append(issuers, p.jwt.Issuer)
	}
	metadata := map[string]any{
		"resource": p.baseFor(r) + path, "resource_name": "MCP Bridge",
		"authorization_servers": issuers, "bearer_methods_supported": []string{"header"},
	}
	if scopes := p.scopes(); len(scopes) > 0 {
		metadata["scopes_supported"] = scopes
	}
	writeJSON(w, http.StatusOK, metadata)
}

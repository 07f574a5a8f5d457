package oauth

import (
	"log/slog"
	"net/http"
	"net/url"

	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/storage"
)

const (
	registerPath  = "/oauth/register"
	authorizePath = "/oauth/authorize"
	callbackPath  = "/oauth/callback"
	tokenPath     = "/oauth/token"

	maxBody = 64 << 10
)

// AuthorizationServer registers clients, asks for consent and issues tokens. It is safe for concurrent use.
type AuthorizationServer struct {
	address
	*consents
	redirectURIs []string
	log          *slog.Logger
	clients      *seal.Sealer
	unspent      storage.Table
	// approvals has the grants that each recent request has led to.
	approvals  storage.Table
	documents  *documents
	sameOrigin *http.CrossOriginProtection
}

func newAuthorizationServer(options Options, at address, given *consents) (*AuthorizationServer, error) {
	redirectURIs := options.Settings.Auth.OAuth.RedirectURIs
	if err := CheckRedirects(redirectURIs); err != nil {
		return nil, err
	}
	s := &AuthorizationServer{
		address: at, consents: given, redirectURIs: redirectURIs, log: options.Log, clients: seal.New(options.Secret),
		unspent: options.Tables("oauth-unspent", maxGrants), approvals: options.Tables("oauth-approvals", maxGrants),
		documents: newDocuments(publicOnly()), sameOrigin: http.NewCrossOriginProtection(),
	}
	return s, s.sameOrigin.AddTrustedOrigin(s.origin)
}

// Routes are keyed "METHOD /path".
func (s *AuthorizationServer) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"POST " + registerPath:  http.HandlerFunc(s.register),
		"GET " + authorizePath:  http.HandlerFunc(s.askConsent),
		"POST " + authorizePath: http.HandlerFunc(s.takeConsent),
		"POST " + tokenPath:     http.HandlerFunc(s.token),
	}
	s.addIssuerMetadata(routes)
	if s.login != nil {
		routes["GET "+callbackPath] = http.HandlerFunc(s.finishLogin)
	}
	return routes
}

// repeats reports whether a parameter is given twice, which only resource may be.
func repeats(parameters url.Values) bool {
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" {
			return true
		}
	}
	return false
}

package accounts

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/sync/singleflight"

	"mcpbridge/bridge/config"
)

const (
	requestTimeout = 10 * time.Second
	// providerTTL is how long a server's metadata is relied on.
	providerTTL = time.Hour
)

// provider is what discovery has found out about a remote server's authorization.
type provider struct {
	*oauthex.AuthServerMeta
	resource string
	scopes   []string
	// metadataURL is the one that the server's challenge has named, if any.
	metadataURL string
	found       time.Time
}

// providers remembers the provider of each server that has wanted OAuth. It is safe for concurrent use.
type providers struct {
	byServer    sync.Map
	discoveries singleflight.Group
}

// providerKey changes with the settings that discovery depends on.
func providerKey(server *config.Server) string {
	oauth := oauthOf(server)
	return strings.Join([]string{string(tokensOf(server)), oauth.Issuer, oauth.Resource, oauth.Grant}, " ")
}

func oauthOf(server *config.Server) config.ServerOAuth {
	if server.OAuth == nil {
		return config.ServerOAuth{}
	}
	return *server.OAuth
}

func (all *providers) known(server *config.Server) *provider {
	found, _ := all.byServer.Load(providerKey(server))
	p, _ := found.(*provider)
	return p
}

func (all *providers) get(ctx context.Context, server *config.Server, c challenge) (*provider, error) {
	known := all.known(server)
	if known != nil && time.Since(known.found) < providerTTL {
		return known, nil
	}
	if known != nil && c.metadataURL == "" {
		c = challenge{metadataURL: known.metadataURL, scopes: known.scopes}
	}
	found, err, _ := all.discoveries.Do(providerKey(server), func() (any, error) { return discover(context.WithoutCancel(ctx), server, c) })
	if err != nil && known != nil {
		return known, nil
	}
	if err != nil {
		return nil, err
	}
	all.byServer.Store(providerKey(server), found)
	return found.(*provider), nil
}

// challenge is what a server's WWW-Authenticate header says.
type challenge struct {
	metadataURL, problem string
	scopes               []string
}

func challengeOf(refusal *http.Response) (c challenge) {
	// Without a challenge, discovery tries the usual places.
	challenges, _ := oauthex.ParseWWWAuthenticate(refusal.Header.Values("WWW-Authenticate"))
	for _, offered := range challenges {
		if offered.Scheme == "bearer" {
			c = challenge{offered.Params["resource_metadata"], offered.Params["error"], strings.Fields(offered.Params["scope"])}
		}
	}
	return c
}

// scopesFor are those to ask for. more are the ones that the server has said an account lacks.
func (p *provider) scopesFor(server *config.Server, more []string) []string {
	scopes := p.scopes
	if configured := oauthOf(server).Scopes; configured != nil {
		scopes = configured
	} else if !server.SignsInItself() && slices.Contains(p.ScopesSupported, "offline_access") {
		scopes = append(slices.Clip(scopes), "offline_access")
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(scopes, more))))
}

// paramsFor are what an authorization request has besides OAuth's own. The operator's empty value leaves one out.
func (p *provider) paramsFor(server *config.Server) map[string]string {
	params := map[string]string{"resource": p.resource}
	if !server.SignsInItself() && !slices.Contains(p.ScopesSupported, "offline_access") {
		params["access_type"] = "offline" // Google's word for it. Others must ignore what they do not know.
	}
	if !server.SignsInItself() && strings.HasPrefix(p.AuthorizationEndpoint, "https://accounts.google.com/") {
		params["prompt"] = "consent" // or only a user's first sign-in gives a refresh token
	}
	for name, value := range oauthOf(server).Params {
		params[name] = value
		if value == "" {
			delete(params, name)
		}
	}
	return params
}

// clientFor returns the HTTP client for a server's authorization. A server elsewhere cannot point it at this machine.
func clientFor(server *config.Server) *http.Client {
	address, err := url.Parse(server.URL)
	next := &http.Transport{Proxy: server.ProxyFor, DisableKeepAlives: true}
	return &http.Client{Timeout: requestTimeout, Transport: guardedTransport{next, err == nil && config.IsLoopback(address.Hostname())}}
}

type guardedTransport struct {
	next       http.RoundTripper
	mayBeLocal bool
}

func (g guardedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !config.IsProtected(r.URL) || config.IsLoopback(r.URL.Hostname()) && !g.mayBeLocal {
		return nil, errors.New("OAuth needs https, and a server elsewhere may not name an address on this machine")
	}
	return g.next.RoundTrip(r)
}

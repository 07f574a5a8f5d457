package accounts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/fault"
)

const maxMetadataSize = 1 << 20

var errNoOAuth = errors.New("it publishes no OAuth metadata")

// discovery reads one server's metadata. The SDK's own readers refuse what real providers publish, with no way to vouch for it.
type discovery struct {
	server *config.Server
	oauth  config.ServerOAuth
	web    *http.Client
}

func discover(ctx context.Context, server *config.Server, c challenge) (*provider, error) {
	address, err := url.Parse(server.URL)
	if err != nil {
		return nil, errNoOAuth
	}
	address.User, address.RawQuery, address.Fragment = nil, "", ""
	d := discovery{server: server, oauth: oauthOf(server), web: clientFor(server)}
	found := &provider{resource: address.String(), scopes: c.scopes, metadataURL: c.metadataURL, found: time.Now()}
	named := config.Origin(address) // as under revision 2025-03-26, which had no metadata for the resource
	published, err := d.readResource(ctx, address, c.metadataURL)
	if published != nil {
		named, found.resource = published.AuthorizationServers[0], cmp.Or(published.Resource, found.resource)
		if len(found.scopes) == 0 {
			found.scopes = published.ScopesSupported
		}
	}
	found.resource = cmp.Or(d.oauth.Resource, found.resource)
	if err == nil {
		found.AuthServerMeta, err = d.readIssuer(ctx, named)
	}
	switch {
	case err == nil:
		return found, nil
	case errors.Is(err, errNoOAuth) && published == nil && c.metadataURL == "" && d.oauth.Issuer == "":
		return nil, errNoOAuth
	}
	return nil, fault.New(fault.ServerUnavailable, "the authorization server of %q cannot be used: %.600v", server.Name, err)
}

// readResource returns nil and no error if the server has no such document.
func (d discovery) readResource(ctx context.Context, address *url.URL, named string) (_ *oauthex.ProtectedResourceMetadata, unfit error) {
	usual := config.Origin(address) + "/.well-known/oauth-protected-resource"
	for _, place := range []string{named, usual + strings.TrimSuffix(address.EscapedPath(), "/"), usual} {
		var published oauthex.ProtectedResourceMetadata
		if place == "" || d.read(ctx, place, &published) != nil || len(published.AuthorizationServers) == 0 {
			continue
		}
		if d.oauth.Resource != "" || covers(published.Resource, address) {
			return &published, nil
		}
		unfit = cmp.Or(unfit, fmt.Errorf("the server's metadata is for the resource %.200q, which is not its url: "+
			"if you trust it, set oauth.resource to that", published.Resource))
	}
	return nil, unfit
}

// covers reports whether a resource is an address or one of its parents. A token for any other could be another server's.
func covers(resource string, address *url.URL) bool {
	parsed, err := url.Parse(resource)
	if err != nil || config.Origin(parsed) != config.Origin(address) {
		return false
	}
	return strings.HasPrefix(address.Path+"/", strings.TrimSuffix(parsed.Path, "/")+"/")
}

func isSameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// readIssuer returns the metadata of the authorization server that the resource names, or of the one that the operator does.
func (d discovery) readIssuer(ctx context.Context, named string) (*oauthex.AuthServerMeta, error) {
	vouched := d.oauth.Issuer
	metadata, err := d.readMetadata(ctx, named)
	if vouched != "" && !isSameIssuer(named, vouched) && (err != nil || !d.speaksFor(metadata, vouched)) {
		metadata, err = d.readMetadata(ctx, vouched)
	}
	if err != nil {
		return nil, err
	}
	if vouched == "" && !isSameIssuer(metadata.Issuer, named) {
		return nil, fmt.Errorf("the metadata at %.200q names another issuer, %.200q: if you trust it, set oauth.issuer to %.200[1]q",
			named, metadata.Issuer)
	}
	return metadata, cmp.Or(d.checkEndpoints(metadata), d.checkPKCE(metadata, named))
}

// speaksFor reports whether metadata from elsewhere may stand for an issuer's. Anybody can claim a name, so a secret needs more.
func (d discovery) speaksFor(metadata *oauthex.AuthServerMeta, issuer string) bool {
	tokenURL, err := url.Parse(metadata.TokenEndpoint)
	issuerURL, _ := url.Parse(issuer) // the settings have checked it
	isItsOwn := err == nil && config.Origin(tokenURL) == config.Origin(issuerURL)
	return isSameIssuer(metadata.Issuer, issuer) && (isItsOwn || d.oauth.ClientSecret == "")
}

// readMetadata tries the places that MCP lists, in their order.
func (d discovery) readMetadata(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	address, err := url.Parse(issuer)
	if err != nil || address.Host == "" {
		return nil, fmt.Errorf("its issuer %.200q is not a URL", issuer)
	}
	const forOAuth, forOpenID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	origin, path := config.Origin(address), strings.TrimSuffix(address.EscapedPath(), "/")
	for _, place := range slices.Compact([]string{origin + forOAuth + path, origin + forOpenID + path, origin + path + forOpenID}) {
		var metadata oauthex.AuthServerMeta
		err = d.read(ctx, place, &metadata)
		if err == nil && metadata.TokenEndpoint != "" {
			return &metadata, nil
		}
	}
	if _, isUnreachable := errors.AsType[*url.Error](err); isUnreachable {
		return nil, fmt.Errorf("%w (%w)", errNoOAuth, err)
	}
	return nil, errNoOAuth
}

// checkEndpoints keeps a browser from being sent to a script, or a user's password over plain HTTP.
func (d discovery) checkEndpoints(metadata *oauthex.AuthServerMeta) error {
	if d.server.SignsInItself() {
		return nil
	}
	address, err := url.Parse(metadata.AuthorizationEndpoint)
	if err != nil || !slices.Contains([]string{"http", "https"}, address.Scheme) || !config.IsProtected(address) {
		return fmt.Errorf("its authorization endpoint %.200q is not an https URL", metadata.AuthorizationEndpoint)
	}
	return nil
}

// checkPKCE lets the operator vouch for a provider that has PKCE and does not say so.
func (d discovery) checkPKCE(metadata *oauthex.AuthServerMeta, named string) error {
	switch methods := metadata.CodeChallengeMethodsSupported; {
	case d.server.SignsInItself(), slices.Contains(methods, "S256"), len(methods) == 0 && d.oauth.Issuer != "":
		return nil
	case len(methods) > 0:
		return errors.New("it lacks PKCE with S256")
	}
	return fmt.Errorf("its metadata does not say that it has PKCE: if you know that it has, set oauth.issuer to %.200q", named)
}

func (d discovery) read(ctx context.Context, place string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	response, err := d.web.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return errNoOAuth
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxMetadataSize)).Decode(into)
}

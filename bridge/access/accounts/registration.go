package accounts

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// client is the bridge's registration at an authorization server. Its JSON is a stored format.
type client struct {
	ID     string           `json:"id"`
	Secret string           `json:"secret,omitzero"`
	Style  oauth2.AuthStyle `json:"style"`
	// Expires is when its secret does, and Scopes are those that it was registered for.
	Expires time.Time `json:"expires,omitzero"`
	Scopes  []string  `json:"scopes,omitzero"`
}

func newClient(id, secret string, methods ...string) client {
	if secret != "" && !slices.Contains(methods, "client_secret_post") {
		return client{ID: id, Secret: secret, Style: oauth2.AuthStyleInHeader}
	}
	return client{ID: id, Secret: secret, Style: oauth2.AuthStyleInParams}
}

// serves reports whether a sign-in for some scopes can begin and end under the registration.
func (c client) serves(scopes []string) bool {
	isNew := func(scope string) bool { return !slices.Contains(c.Scopes, scope) }
	return c.ID != "" && (c.Expires.IsZero() || time.Until(c.Expires) > 0) && !slices.ContainsFunc(scopes, isNew)
}

func (c client) digest() string { return storage.Key(c.ID)[:8] }

// clientMetadata describes the bridge to an authorization server.
func clientMetadata(base string) *oauthex.ClientRegistrationMetadata {
	kind := "web"
	if address, err := url.Parse(base); err == nil && config.IsLoopback(address.Hostname()) {
		kind = "native"
	}
	return &oauthex.ClientRegistrationMetadata{
		ClientName: "MCP Bridge", RedirectURIs: []string{base + CallbackPath}, ApplicationType: kind, TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
}

// ClientDocument is the bridge's client ID metadata document.
func (a *Accounts) ClientDocument() []byte {
	return rawjson.Split(rawjson.Marshal(clientMetadata(a.options.URL))).With("client_id", rawjson.Quote(a.options.URL+ClientPath)).Bytes()
}

// registrar keeps the bridge's client at one server's provider, for the browsers that reach the bridge at base.
type registrar struct {
	vault    *vault
	server   *config.Server
	provider *provider
	base     string
	// hasDocument is set where a provider can fetch ClientDocument.
	hasDocument bool
}

func (a *Accounts) registrarOf(ctx context.Context, server *config.Server, base string) (registrar, error) {
	v, err := a.vault()
	if err != nil {
		return registrar{}, err
	}
	p, err := a.providers.get(ctx, server, challenge{})
	if errors.Is(err, errNoOAuth) {
		return registrar{}, fault.New(fault.NotFound, "server %q takes no sign-in: %v", server.Name, err)
	}
	hasDocument := base == a.options.URL && strings.HasPrefix(base, "https:")
	return registrar{vault: v, server: server, provider: p, base: base, hasDocument: hasDocument}, err
}

// ResetRegistration has the next sign-in to a server read its metadata and register afresh. Accounts that exist are kept.
func (a *Accounts) ResetRegistration(ctx context.Context, server *config.Server) error {
	if server.URL == "" {
		return fault.New(fault.NotFound, "server %q takes no sign-in", server.Name)
	}
	if known := a.providers.known(server); known != nil {
		outdated := *known
		outdated.found = time.Time{}
		a.providers.byServer.Store(providerKey(server), &outdated)
	}
	r, err := a.registrarOf(ctx, server, a.options.URL)
	if err != nil {
		return err
	}
	_, err = r.vault.clients.Take(ctx, r.key())
	return errors.Join(err, r.table().Clear(ctx))
}

func (r registrar) key() string { return storage.Key(r.provider.Issuer, r.base) }

func (r registrar) table() storage.Table { return r.vault.clients.Of(r.provider.Issuer) }

// fixed returns the client that needs no registration, if there is one.
func (r registrar) fixed(ctx context.Context) (_ client, isFixed bool, _ error) {
	switch oauth := oauthOf(r.server); {
	case oauth.ClientID != "":
		return newClient(oauth.ClientID, oauth.ClientSecret, r.provider.TokenEndpointAuthMethodsSupported...), true, r.checkBound(ctx)
	case r.provider.ClientIDMetadataDocumentSupported && r.hasDocument:
		return newClient(r.base+ClientPath, ""), true, nil
	}
	return client{}, false, nil
}

// checkBound keeps a configured client to one issuer: the operator's, or else the first that it was used at.
func (r registrar) checkBound(ctx context.Context) error {
	oauth, issuer := oauthOf(r.server), r.provider.Issuer
	key := storage.Key("issuer", r.server.Name, oauth.ClientID)
	if oauth.Issuer != "" {
		return r.vault.clients.Set(ctx, []string{key}, []byte(issuer), unusedFor)
	}
	first, err := r.vault.clients.Add(ctx, key, []byte(issuer), unusedFor)
	if err != nil || first == nil {
		return err
	}
	if !isSameIssuer(string(first), issuer) {
		return fault.New(fault.ServerUnavailable, "server %q now names the issuer %.200q, and its oauth.clientId belongs to %.200q: "+
			"if the client is valid at the new one, set oauth.issuer to that", r.server.Name, issuer, first)
	}
	return r.vault.clients.Renew(ctx, key, unusedFor)
}

func (r registrar) stored(ctx context.Context, key string) (registered client, _ error) {
	sealed, err := r.vault.clients.Get(ctx, key)
	r.vault.open(r.key(), sealed, &registered)
	return registered, err
}

// current returns a client for a sign-in with some scopes, and registers one if need be.
func (r registrar) current(ctx context.Context, scopes []string) (client, error) {
	if fixed, isFixed, err := r.fixed(ctx); isFixed {
		return fixed, err
	}
	registered, err := r.stored(ctx, r.key())
	if err != nil || registered.serves(scopes) {
		return registered, err
	}
	return r.register(ctx, slices.Concat(scopes, registered.Scopes))
}

// confirmed is current for a browser that is about to leave. A provider shows an error of its own for a client that it has
// forgotten, and never sends the browser back, so it is asked first, with a code that it cannot know.
func (r registrar) confirmed(ctx context.Context, scopes []string) (client, error) {
	registered, err := r.current(ctx, scopes)
	if _, isFixed, _ := r.fixed(ctx); err != nil || isFixed {
		return registered, err
	}
	probe := account{Client: registered, TokenURL: r.provider.TokenEndpoint}
	err = probe.fetch(ctx, r.server, url.Values{
		"grant_type": {"authorization_code"}, "code": {"unknown"}, "code_verifier": {oauth2.GenerateVerifier()},
		"redirect_uri": {r.base + CallbackPath},
	})
	if errors.Is(err, errUnknownClient) {
		return r.register(ctx, slices.Concat(scopes, registered.Scopes))
	}
	// The sign-in keeps its client, even if another replaces that meanwhile.
	return registered, r.table().Set(ctx, []string{r.key() + registered.digest()}, r.vault.seal(r.key(), registered), attemptTTL)
}

// of returns the client that a sign-in began under.
func (r registrar) of(ctx context.Context, begun attempt) (client, error) {
	registered, err := r.stored(ctx, r.key()+begun.Client)
	if _, isFixed, _ := r.fixed(ctx); err == nil && (isFixed || registered.ID == "") {
		return r.current(ctx, begun.Scopes)
	}
	return registered, err
}

func (r registrar) register(ctx context.Context, scopes []string) (client, error) {
	scopes = slices.Compact(slices.Sorted(slices.Values(scopes)))
	wanted := clientMetadata(r.base)
	wanted.Scope = strings.Join(scopes, " ")
	reply, err := oauthex.RegisterClient(ctx, r.provider.RegistrationEndpoint, wanted, clientFor(r.server))
	if err != nil {
		return client{}, fault.New(fault.ServerFailed, "the bridge could not register with the authorization server of %q. "+
			"Check publicUrl, or register %s there and set oauth.clientId: %.200v", r.server.Name, r.base+CallbackPath, err)
	}
	registered := newClient(reply.ClientID, reply.ClientSecret, reply.TokenEndpointAuthMethod)
	registered.Scopes = scopes
	if reply.ClientSecret != "" && reply.ClientSecretExpiresAt.Unix() > 0 {
		registered.Expires = reply.ClientSecretExpiresAt
	}
	sealed := r.vault.seal(r.key(), registered)
	return registered, errors.Join(
		r.table().Set(ctx, []string{r.key() + registered.digest()}, sealed, attemptTTL),
		r.table().Set(ctx, []string{r.key()}, sealed, unusedFor))
}

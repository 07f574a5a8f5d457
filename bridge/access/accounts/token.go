package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
)

const (
	// refreshAhead keeps a token from expiring on its way to the server.
	refreshAhead = 5 * time.Second
	lockTTL      = 3 * requestTimeout
	pollEvery    = 100 * time.Millisecond
	// sharedOwner has the account of a server that signs in itself. No principal has this name.
	sharedOwner = "bridge"
)

// tokens is the upstream.Account of one process.
type tokens struct {
	accounts *Accounts
	server   *config.Server
	// owner is empty for a process that belongs to nobody.
	owner string
	// wasConnected says that the owner had an account when the process was started.
	wasConnected bool
}

// Token implements upstream.Account. It touches no storage for a server that has never wanted OAuth.
func (t tokens) Token(ctx context.Context) (string, error) {
	if t.owner == "" || !t.wasConnected && t.accounts.providers.known(t.server) == nil {
		return "", nil
	}
	_, held, err := t.accounts.load(ctx, t.owner, tokensOf(t.server))
	if err == nil && !held.Expires.IsZero() && time.Until(held.Expires) < refreshAhead && (held.Refresh != "" || t.server.SignsInItself()) {
		return t.replace(ctx, held.Access)
	}
	return held.Access, err
}

// Refused implements upstream.Account.
func (t tokens) Refused(ctx context.Context, token string, refusal *http.Response, giveUp bool) (string, error) {
	c := challengeOf(refusal)
	if refusal.StatusCode == http.StatusForbidden && (c.problem != "insufficient_scope" || t.server.SignsInItself()) {
		return "", nil
	}
	_, err := t.accounts.providers.get(ctx, t.server, c)
	switch {
	case errors.Is(err, errNoOAuth):
		return "", nil
	case err != nil:
		return "", err
	case t.server.SharedByUsers() && !t.server.SignsInItself():
		return "", errors.New("it wants each user to sign in, and users share it: give it scope: user, or oauth.grant: client_credentials")
	case t.server.SignsInItself() && giveUp:
		return "", errors.New("it refuses the token that its authorization server gives: check oauth.scopes")
	case t.owner == "" || giveUp:
		return "", signInRequired(t.server)
	case refusal.StatusCode == http.StatusForbidden && token != "":
		return "", cmp.Or(t.noteScopes(ctx, c.scopes), signInRequired(t.server))
	}
	return t.replace(ctx, token)
}

// noteScopes has the next sign-in ask for more.
func (t tokens) noteScopes(ctx context.Context, scopes []string) error {
	v, err := t.accounts.vault()
	if err != nil {
		return err
	}
	return v.change(ctx, t.owner, tokensOf(t.server), func(a *account) {
		a.Scopes = slices.Compact(slices.Sorted(slices.Values(append(a.Scopes, scopes...))))
	})
}

// replace returns another token than a stale one. Of all the calls and nodes that want that, one refreshes it.
func (t tokens) replace(ctx context.Context, stale string) (string, error) {
	v, held, err := t.accounts.load(ctx, t.owner, tokensOf(t.server))
	switch {
	case err != nil || held.Access != stale && held.Access != "":
		return held.Access, err
	case held.Access == "" && !t.server.SignsInItself():
		return "", signInRequired(t.server)
	}
	unlock, err := v.lock(ctx, storage.Key(t.owner, string(tokensOf(t.server))))
	if err != nil {
		return "", err
	}
	defer unlock()
	// A refresh token is spent by its use, so the new one must be stored even if the call has left.
	return t.refresh(context.WithoutCancel(ctx), v, held.Access)
}

// refresh needs the account's lock.
func (t tokens) refresh(ctx context.Context, v *vault, stale string) (string, error) {
	held, err := v.get(ctx, t.owner, tokensOf(t.server))
	if err != nil || held.Access != stale && held.Access != "" {
		return held.Access, err
	}
	if t.server.SignsInItself() {
		err = t.signIn(ctx, &held)
	} else {
		err = t.renew(ctx, &held)
	}
	if err != nil {
		return "", fault.New(fault.ServerUnavailable, "no token could be had for server %q: %v", t.server.Name, err)
	}
	err = v.change(ctx, t.owner, tokensOf(t.server), func(stored *account) {
		if stored.SignIn == held.SignIn { // otherwise the user has signed out, or in again, meanwhile
			*stored = held
		}
	})
	if err == nil && held.Access == "" {
		err = signInRequired(t.server)
	}
	return held.Access, err
}

// signIn gets a token for the client itself.
func (t tokens) signIn(ctx context.Context, held *account) error {
	r, err := t.accounts.registrarOf(ctx, t.server, "")
	if err != nil {
		return err
	}
	configured, _, err := r.fixed(ctx)
	if err != nil {
		return err
	}
	form := url.Values{"scope": {strings.Join(r.provider.scopesFor(t.server, nil), " ")}}
	for name, value := range r.provider.paramsFor(t.server) {
		form.Set(name, value)
	}
	*held = account{SignIn: held.SignIn, Client: configured, Resource: form.Get("resource"), TokenURL: r.provider.TokenEndpoint}
	return held.fetch(ctx, t.server, form)
}

// renew leaves an account without tokens if its grant has ended.
func (t tokens) renew(ctx context.Context, held *account) error {
	if err := t.rotateSecret(ctx, held); err != nil {
		return err
	}
	err := errGrantEnded
	if held.Refresh != "" {
		err = held.fetch(ctx, t.server, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {held.Refresh}})
	}
	if errors.Is(err, errGrantEnded) || errors.Is(err, errUnknownClient) {
		*held = account{SignIn: held.SignIn, Scopes: held.Scopes}
		return nil
	}
	return err
}

// rotateSecret gives an account the operator's new client secret, unless that is for another issuer than the account's.
func (t tokens) rotateSecret(ctx context.Context, held *account) error {
	oauth := oauthOf(t.server)
	if oauth.ClientID != held.Client.ID || oauth.ClientSecret == "" || oauth.ClientSecret == held.Client.Secret {
		return nil
	}
	r, err := t.accounts.registrarOf(ctx, t.server, "")
	if err != nil {
		return err
	}
	if r.provider.TokenEndpoint != held.TokenURL {
		return nil
	}
	if err := r.checkBound(ctx); err != nil {
		return err
	}
	held.Client.Secret = oauth.ClientSecret
	return nil
}

var (
	errGrantEnded    = errors.New("the authorization server refuses the grant")
	errUnknownClient = errors.New("the authorization server refuses the client")
	// passingErrors say nothing of the grant. Providers have many words for one that is dead, invalid_request among them.
	passingErrors = []string{"", "server_error", "temporarily_unavailable", "slow_down", "ratelimited", "internal_error"}
)

func explainRefusal(refusal *oauth2.RetrieveError) error {
	switch status, code := refusal.Response.StatusCode, refusal.ErrorCode; {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, slices.Contains(passingErrors, code):
		return fmt.Errorf("the authorization server answered %d %.40q", status, code)
	case code == "invalid_client", code == "unauthorized_client":
		return fmt.Errorf("%w (%s)", errUnknownClient, code)
	default:
		return fmt.Errorf("%w (%.40q)", errGrantEnded, code)
	}
}

// fetch gets new tokens. Its errors leave out the reply's body, which may repeat a secret.
func (a *account) fetch(ctx context.Context, server *config.Server, form url.Values) error {
	form.Set("resource", a.Resource)
	maps.DeleteFunc(form, func(_ string, values []string) bool { return values[0] == "" })
	// Unlike oauth2.Config, this sends resource with every grant, as MCP requires.
	request := clientcredentials.Config{
		ClientID: a.Client.ID, ClientSecret: a.Client.Secret, AuthStyle: a.Client.Style, TokenURL: a.TokenURL, EndpointParams: form,
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, clientFor(server)))
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case refused:
		return explainRefusal(refusal)
	case err != nil:
		return errors.New("the authorization server gave no usable reply")
	}
	a.Access, a.Refresh, a.Expires = token.AccessToken, cmp.Or(token.RefreshToken, a.Refresh), token.Expiry
	return nil
}

// revoke tells the authorization server that an account has ended. The bridge has forgotten the token whether or not that works.
func (a *account) revoke(ctx context.Context, servers []config.Server) {
	form := url.Values{"token": {cmp.Or(a.Refresh, a.Access)}, "client_id": {a.Client.ID}}
	if a.Client.Secret != "" && a.Client.Style == oauth2.AuthStyleInParams {
		form.Set("client_secret", a.Client.Secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil || a.RevokeURL == "" {
		return
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if a.Client.Style == oauth2.AuthStyleInHeader {
		request.SetBasicAuth(url.QueryEscape(a.Client.ID), url.QueryEscape(a.Client.Secret))
	}
	server := a.serverAmong(servers)
	if response, err := clientFor(&server).Do(request); err == nil {
		_ = response.Body.Close()
	}
}

// serverAmong gives the account's server at the URL of its sign-in, with the proxy that it has now.
func (a *account) serverAmong(servers []config.Server) config.Server {
	signedInAt := config.Server{URL: cmp.Or(a.ServerURL, a.Resource)}
	if i := slices.IndexFunc(servers, func(s config.Server) bool { return s.URL == signedInAt.URL }); i >= 0 {
		return servers[i]
	}
	if i := slices.IndexFunc(servers, func(s config.Server) bool { return s.Name == a.Server }); i >= 0 {
		signedInAt.Proxy = servers[i].Proxy
	}
	return signedInAt
}

func signInRequired(server *config.Server) error {
	failure := fault.New(fault.SignInRequired,
		"server %q needs you to sign in: POST /accounts/%s gives the link, and `bridge login` does it for the command line",
		server.Name, url.PathEscape(server.Name))
	failure.Server = server.Name
	return failure
}

package accounts

import (
	"context"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// The paths of a sign-in, below the bridge's URL.
const (
	StartPath    = "/sign-in/start"
	CallbackPath = "/sign-in/callback"
	ClientPath   = "/sign-in/client.json"
)

const (
	attemptTTL = 15 * time.Minute
	attemptUse = "sign-in"
)

// attempt is a sign-in under way. The browser carries it, sealed, as OAuth's state. Whoever has that can only get a code,
// and only the principal who began the attempt can turn a code into an account. So a forwarded link attaches nothing.
type attempt struct {
	Principal string   `json:"p"`
	Server    string   `json:"s"`
	Verifier  string   `json:"v"`
	Scopes    []string `json:"c,omitzero"`
	// Base is where the browser reaches the bridge, and Client the digest of the registration that it has left under.
	Base   string `json:"b"`
	Client string `json:"k,omitzero"`
	// Return is the app's page that finishes the sign-in, or is empty if the bridge's own does.
	Return string `json:"r,omitzero"`
}

// Begin returns the link at which the caller signs in to a server, or enters their keys for one that has no OAuth.
func (a *Accounts) Begin(ctx context.Context, caller *bridge.Caller, name string) (link string, err error) {
	server, err := a.serverNamed(caller, name)
	if err != nil {
		return "", err
	}
	_ = wait.For(ctx, server.Lists.Settled()) // its first refusal says where its metadata is
	settings, base := server.Config, a.baseFor(caller)
	if !takesSignIns(settings) {
		return keysLink(base, name), nil
	}
	v, held, err := a.load(ctx, ownerOf(settings, caller.Principal.DataOwner()), tokensOf(settings))
	if err != nil {
		return "", err
	}
	r, err := a.registrarOf(ctx, settings, base)
	if err != nil {
		return "", err
	}
	begun := attempt{
		Principal: caller.Principal.Owner(), Server: name, Verifier: oauth2.GenerateVerifier(), Base: base,
		Scopes: r.provider.scopesFor(settings, held.Scopes),
	}
	if _, err := r.current(ctx, begun.Scopes); err != nil {
		return "", err
	}
	return base + StartPath + "?state=" + v.sealAttempt(begun), nil
}

func (v *vault) sealAttempt(begun attempt) string {
	return v.sealer.Seal(attemptUse, rawjson.Marshal(begun), time.Now().Add(attemptTTL))
}

// resume opens the attempt that a browser brings.
func (a *Accounts) resume(state string) (v *vault, begun attempt, server *supervisor.Server, err error) {
	ended := fault.New(fault.BadRequest, "this sign-in link is not valid, or is over %s old: start again", attemptTTL)
	if !slices.ContainsFunc(a.options.Directory.Settings().Servers, func(s config.Server) bool { return s.URL != "" }) {
		return nil, begun, nil, ended // a stranger's request must not make the database
	}
	v, err = a.vault()
	if err != nil {
		return nil, begun, nil, err
	}
	v.open(attemptUse, []byte(state), &begun)
	server = a.options.Directory.Routing().ServerNamed(begun.Server)
	if server == nil {
		return nil, begun, nil, ended
	}
	return v, begun, server, nil
}

// AuthorizationURL is where a link from Begin leads. returnTo is the page that will finish the sign-in, or is empty.
func (a *Accounts) AuthorizationURL(ctx context.Context, state, returnTo string) (string, error) {
	v, begun, server, err := a.resume(state)
	if err != nil {
		return "", err
	}
	r, err := a.registrarOf(ctx, server.Config, begun.Base)
	if err != nil {
		return "", err
	}
	registered, err := r.confirmed(ctx, begun.Scopes)
	if err != nil {
		return "", err
	}
	begun.Return, begun.Client = returnTo, registered.digest()
	request := oauth2.Config{
		ClientID: registered.ID, Endpoint: oauth2.Endpoint{AuthURL: r.provider.AuthorizationEndpoint},
		RedirectURL: begun.Base + CallbackPath, Scopes: begun.Scopes,
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(begun.Verifier)}
	for name, value := range r.provider.paramsFor(server.Config) {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	return request.AuthCodeURL(v.sealAttempt(begun), options...), nil
}

// ReturnPage is the returnTo of the sign-in that a state stands for.
func (a *Accounts) ReturnPage(state string) (string, error) {
	_, begun, _, err := a.resume(state)
	return begun.Return, err
}

// Finish takes the authorization server's answer, as the callback's query, and returns the name of the server that is now connected.
func (a *Accounts) Finish(ctx context.Context, caller *bridge.Caller, answer url.Values) (string, error) {
	v, begun, server, err := a.resume(answer.Get("state"))
	if err != nil {
		return "", err
	}
	owner, signIn := ownerOf(server.Config, caller.Principal.DataOwner()), storage.Key(begun.Verifier)
	// A provider takes a second use of a code for theft, and revokes the account. Two windows of an app may both bring the answer.
	unlock, err := v.lock(ctx, signIn)
	if err != nil {
		return "", err
	}
	defer unlock()
	if begun.Principal != caller.Principal.Owner() {
		return "", fault.New(fault.Forbidden, "somebody else began this sign-in, so nothing has been connected")
	}
	if held, _ := v.get(ctx, owner, tokensOf(server.Config)); held.SignIn == signIn {
		return begun.Server, nil
	}
	r, err := a.registrarOf(ctx, server.Config, begun.Base)
	switch p := r.provider; {
	case err != nil:
		return "", err
	case (answer.Has("iss") || p.AuthorizationResponseIssParameterSupported) && !isSameIssuer(answer.Get("iss"), p.Issuer):
		return "", fault.New(fault.BadRequest, "the answer does not come from the server's own authorization server")
	case answer.Has("error"):
		v.noteRefusal(ctx, owner, server.Config)
		return "", fault.New(fault.BadRequest, "the sign-in ended with %.40q", answer.Get("error"))
	}
	connected, err := redeem(ctx, r, begun, answer.Get("code"))
	if err != nil {
		return "", err
	}
	connected.SignIn = signIn
	err = v.change(ctx, owner, tokensOf(server.Config), func(stored *account) { *stored = connected })
	if err == nil {
		err = a.undoIfRevoked(ctx, v, caller, owner, tokensOf(server.Config))
	}
	dismiss(server, owner) // its session may be another account's
	return begun.Server, err
}

func redeem(ctx context.Context, r registrar, begun attempt, code string) (account, error) {
	registered, err := r.of(ctx, begun)
	if err != nil {
		return account{}, err
	}
	p := r.provider
	connected := account{
		Scopes: begun.Scopes, Client: registered, Resource: p.paramsFor(r.server)["resource"],
		TokenURL: p.TokenEndpoint, RevokeURL: p.RevocationEndpoint, ServerURL: r.server.URL, Server: r.server.Name,
	}
	err = connected.fetch(ctx, r.server, url.Values{
		"grant_type": {"authorization_code"}, "code": {code},
		"code_verifier": {begun.Verifier}, "redirect_uri": {begun.Base + CallbackPath},
	})
	if err != nil {
		return account{}, fault.New(fault.ServerFailed, "the sign-in could not be completed, so start again: %v", err)
	}
	return connected, nil
}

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
	attemptLife = 15 * time.Minute
	attemptUse  = "sign-in"
)

// attempt is a sign-in under way. The browser carries it, sealed, as OAuth's state. Whoever has that can only get a code,
// and only the principal who began the attempt can turn a code into an account. So a forwarded link attaches nothing.
type attempt struct {
	Principal string   `json:"p"`
	Server    string   `json:"s"`
	Verifier  string   `json:"v"`
	Scopes    []string `json:"c,omitzero"`
	// Return is the app's page that finishes the sign-in, or is empty if the bridge's own does.
	Return string `json:"r,omitzero"`
}

// ClientDocument is the bridge's client ID metadata document.
func (a *Accounts) ClientDocument() []byte {
	return rawjson.Split(rawjson.Marshal(clientMetadata(a.options.URL))).With("client_id", rawjson.Quote(a.options.URL+ClientPath)).Bytes()
}

// Begin returns the link at which the caller signs in to a server.
func (a *Accounts) Begin(ctx context.Context, caller *bridge.Caller, name string) (link string, err error) {
	server, err := a.serverNamed(caller, name)
	if err != nil {
		return "", err
	}
	_ = wait.For(ctx, server.Lists.Settled()) // its first refusal says where its metadata is
	v, held, err := a.load(ctx, ownerOf(server.Config, caller.Principal.DataOwner()), server.Config)
	if err != nil {
		return "", err
	}
	p, _, err := a.registration(ctx, v, server.Config)
	if err != nil {
		return "", err
	}
	begun := attempt{
		Principal: caller.Principal.Owner(), Server: name, Verifier: oauth2.GenerateVerifier(),
		Scopes: p.scopesFor(server.Config, held.Scopes),
	}
	return a.options.URL + StartPath + "?state=" + v.sealAttempt(begun), nil
}

func (v *vault) sealAttempt(begun attempt) string {
	return v.sealer.Seal(attemptUse, rawjson.Marshal(begun), time.Now().Add(attemptLife))
}

// registration returns a server's provider, and the bridge's client there, which it registers if need be.
func (a *Accounts) registration(ctx context.Context, v *vault, server *config.Server) (p *provider, registered client, err error) {
	p, err = a.providerOf(ctx, server, challenge{})
	switch {
	case errors.Is(err, errNoOAuth):
		return nil, client{}, fault.New(fault.NotFound, "server %q takes no sign-in: %v", server.Name, err)
	case err != nil:
		return nil, client{}, err
	case server.OAuth != nil && server.OAuth.ClientID != "":
		return p, newClient(server.OAuth.ClientID, server.OAuth.ClientSecret, p.TokenEndpointAuthMethodsSupported...), nil
	case p.ClientIDMetadataDocumentSupported && strings.HasPrefix(a.options.URL, "https:"):
		return p, newClient(a.options.URL+ClientPath, ""), nil
	}
	key := a.clientKey(p)
	sealed, err := v.clients.Get(ctx, key)
	v.open(key, sealed, &registered)
	if err != nil || registered.ID != "" {
		return p, registered, err
	}
	reply, err := oauthex.RegisterClient(ctx, p.RegistrationEndpoint, clientMetadata(a.options.URL), clientFor(server))
	if err != nil {
		return nil, client{}, fault.New(fault.ServerFailed, "the bridge could not register with the authorization server of %q. "+
			"Register %s there, and set oauth.clientId: %.200v", server.Name, a.options.URL+CallbackPath, err)
	}
	return p, registered, storage.Update(ctx, v.clients, key, unusedFor, func(sealed []byte) ([]byte, error) {
		registered = newClient(reply.ClientID, reply.ClientSecret, reply.TokenEndpointAuthMethod)
		v.open(key, sealed, &registered) // another node may have been quicker
		return v.seal(key, registered), nil
	})
}

func (a *Accounts) clientKey(p *provider) string { return storage.Key(p.Issuer, a.options.URL) }

// resume opens the attempt that a browser brings.
func (a *Accounts) resume(state string) (v *vault, begun attempt, server *supervisor.Server, err error) {
	ended := fault.New(fault.BadRequest, "this sign-in link is not valid, or is over %s old: start again", attemptLife)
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
	p, registered, err := a.registration(ctx, v, server.Config)
	if err != nil {
		return "", err
	}
	begun.Return = returnTo
	request := oauth2.Config{
		ClientID: registered.ID, Endpoint: oauth2.Endpoint{AuthURL: p.AuthorizationEndpoint},
		RedirectURL: a.options.URL + CallbackPath, Scopes: begun.Scopes,
	}
	return request.AuthCodeURL(v.sealAttempt(begun), oauth2.S256ChallengeOption(begun.Verifier),
		oauth2.SetAuthURLParam("resource", p.resource)), nil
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
	if held, _ := v.get(ctx, owner, server.Config); held.SignIn == signIn {
		return begun.Server, nil
	}
	p, registered, err := a.registration(ctx, v, server.Config)
	switch {
	case begun.Principal != caller.Principal.Owner():
		return "", fault.New(fault.Forbidden, "somebody else began this sign-in, so nothing has been connected")
	case err != nil:
		return "", err
	case (answer.Has("iss") || p.AuthorizationResponseIssParameterSupported) && answer.Get("iss") != p.Issuer:
		return "", fault.New(fault.BadRequest, "the answer does not come from the server's own authorization server")
	case answer.Has("error"):
		v.noteRefusal(ctx, owner, server.Config)
		return "", fault.New(fault.BadRequest, "the sign-in ended with %.40q", answer.Get("error"))
	}
	connected := account{
		SignIn: signIn, Scopes: begun.Scopes, Client: registered,
		Resource: p.resource, TokenURL: p.TokenEndpoint, RevokeURL: p.RevocationEndpoint,
	}
	err = connected.fetch(ctx, server.Config, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Get("code")},
		"code_verifier": {begun.Verifier}, "redirect_uri": {a.options.URL + CallbackPath},
	})
	if err != nil {
		return "", fault.New(fault.ServerFailed, "the sign-in could not be completed, so start again: %v", err)
	}
	server.Dismiss(caller.ProcessKey(server).Owner) // its session may be another account's
	return begun.Server, v.change(ctx, owner, server.Config, func(stored *account) { *stored = connected })
}

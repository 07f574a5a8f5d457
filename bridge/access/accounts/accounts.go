// Package accounts keeps what each user has at a server: their own keys, and the tokens of their OAuth sign-in.
package accounts

import (
	"context"
	"net"
	"net/url"
	"sync/atomic"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
)

// Options are what Accounts is made with.
type Options struct {
	Directory *bridge.Directory
	Asker     bridge.Asker
	// Database is called only once a server wants an account, or a user is deleted. HasDatabase says whether one has been made.
	Database    func() (Database, error)
	HasDatabase func() bool
	// URL is where a browser reaches the bridge. It is empty for one that has no port.
	URL string
}

// Accounts is safe for concurrent use.
type Accounts struct {
	options   Options
	vault     func() (*vault, error)
	providers providers
}

// New contacts nobody.
func New(options Options) *Accounts {
	var opened atomic.Pointer[vault]
	return &Accounts{options: options, vault: func() (*vault, error) {
		if v := opened.Load(); v != nil {
			return v, nil
		}
		database, err := options.Database()
		if err != nil {
			return nil, err
		}
		v, err := openVault(database, options.Directory.Settings().AccountsKey)
		opened.Store(v)
		return v, err
	}}
}

// ownerOf says whose account a user's calls go through. Where callers have no identities, a server has one account.
func ownerOf(server *config.Server, user string) string {
	if server.SignsInItself() {
		return sharedOwner
	}
	return secretsOwner(server, user)
}

func (a *Accounts) load(ctx context.Context, owner string, name accountName) (*vault, account, error) {
	v, err := a.vault()
	if err != nil {
		return nil, account{}, err
	}
	held, err := v.get(ctx, owner, name)
	return v, held, err
}

// baseFor is where a caller's browser reaches the bridge. Without publicUrl, only their own request tells.
func (a *Accounts) baseFor(caller *bridge.Caller) string {
	own, err := url.Parse(a.options.URL)
	if err != nil || a.options.Directory.Settings().PublicURL != "" || caller.Host == "" {
		return a.options.URL
	}
	// Any name of this machine leads to the one address that a client which was registered by hand has.
	if host, port, _ := net.SplitHostPort(caller.Host); config.IsLoopback(host) && port == own.Port() {
		return a.options.URL
	}
	if caller.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + caller.Host
	}
	return own.Scheme + "://" + caller.Host
}

// State is what a caller has at one server. It holds no token and no secret.
type State struct {
	Server string
	// Connected says that nothing is lacking.
	Connected bool
	// TakesSignIn is set for a server with OAuth, and IsSignedIn once the caller has an account there.
	TakesSignIn, IsSignedIn bool
	Scopes                  []string
	Secrets                 []SecretState
}

// SecretState is one of a server's secrets.
type SecretState struct {
	config.UserSecret
	IsSet bool
}

// List returns the caller's state at each server that takes their secrets, or has wanted users to sign in.
func (a *Accounts) List(ctx context.Context, caller *bridge.Caller) (states []State, _ error) {
	_, _ = a.options.Directory.Catalog(ctx, caller, catalog.Tools) // which has each server say whether it does
	for _, server := range a.options.Directory.Routing().ServersFor(caller) {
		state, hasAny, err := a.stateOf(ctx, caller, server.Config)
		if err != nil {
			return nil, err
		}
		if hasAny {
			states = append(states, state)
		}
	}
	return states, nil
}

func (a *Accounts) stateOf(ctx context.Context, caller *bridge.Caller, server *config.Server) (state State, hasAny bool, _ error) {
	owner := secretsOwner(server, caller.Principal.DataOwner())
	state = State{Server: server.Name, Connected: true}
	if takesSignIns(server) && (server.OAuth != nil || a.providers.known(server) != nil || a.isConnected(ctx, owner, server)) {
		_, held, err := a.load(ctx, owner, tokensOf(server))
		if err != nil {
			return state, false, err
		}
		state.TakesSignIn, state.IsSignedIn, state.Scopes = true, held.Access != "", held.Scopes
		state.Connected = state.IsSignedIn
	}
	if takesSecrets(server) {
		_, held, err := a.load(ctx, owner, secretsOf(server))
		if err != nil {
			return state, false, err
		}
		for _, secret := range server.UserSecrets {
			state.Secrets = append(state.Secrets, SecretState{secret, held.Secrets[secret.Name] != ""})
		}
		state.Connected = state.Connected && !lacksSecrets(server, held) && (state.TakesSignIn || len(held.Secrets) > 0)
	}
	return state, state.TakesSignIn || state.Secrets != nil, nil
}

// Connected names the configured servers at which an owner has an account or a secret. It starts no server.
func (a *Accounts) Connected(ctx context.Context, owner string) (servers []string, err error) {
	if !a.options.HasDatabase() {
		return nil, nil
	}
	v, err := a.vault()
	if err != nil {
		return nil, err
	}
	all, err := v.getAll(ctx, owner)
	for _, server := range a.options.Directory.Routing().Servers {
		if all[tokensOf(server.Config)].Access != "" || len(all[secretsOf(server.Config)].Secrets) > 0 {
			servers = append(servers, server.Config.Name)
		}
	}
	return servers, err
}

func takesSignIns(server *config.Server) bool {
	return server.URL != "" && server.Startable() && !server.SignsInItself() && !server.SharedByUsers() && !takesOnlySecrets(server)
}

func takesSecrets(server *config.Server) bool {
	return len(server.UserSecrets) > 0 && server.Startable()
}

// takesOnlySecrets is true unless the settings ask for OAuth too. Many servers that take a key also offer a sign-in.
func takesOnlySecrets(server *config.Server) bool {
	return len(server.UserSecrets) > 0 && server.OAuth == nil
}

func (a *Accounts) serverNamed(caller *bridge.Caller, name string) (*supervisor.Server, error) {
	routing := a.options.Directory.Routing()
	server := routing.ServerNamed(name)
	if server == nil || !routing.CanSeeServer(caller, server.Config) || !takesSignIns(server.Config) && !takesSecrets(server.Config) {
		return nil, fault.New(fault.NotFound, "no server named %.100q takes a sign-in or a key: GET /accounts lists those that do", name)
	}
	return server, nil
}

// dismiss ends the processes that have an owner's earlier account, whatever session or headers they were started for.
func dismiss(server *supervisor.Server, owner string) {
	for _, own := range server.Pool.All() {
		if user := own.Plan.User; user != "" && secretsOwner(server.Config, user) == owner {
			own.Retire()
		}
	}
	if server.Early != nil {
		server.Early.DiscardFor(owner)
	}
}

// undoIfRevoked follows the write of an account, since its user's deletion may have passed that write.
// An expiry is no deletion, and nor is the rotation of a team's token.
func (a *Accounts) undoIfRevoked(ctx context.Context, v *vault, caller *bridge.Caller, owner string, name accountName) error {
	if caller.Principal.Shared || !wait.IsClosed(caller.Principal.Ended()) {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	var written account
	err := v.change(ctx, owner, name, func(stored *account) { written, *stored = *stored, account{} })
	if err != nil {
		return err
	}
	written.revoke(ctx, a.options.Directory.Settings().Servers)
	return fault.New(fault.Unauthorized, "the credential was revoked meanwhile, so nothing has been stored: try again with a new one")
}

// Disconnect removes the caller's account and secrets at a server, and ends the processes that had them.
func (a *Accounts) Disconnect(ctx context.Context, caller *bridge.Caller, name string) error {
	server, err := a.serverNamed(caller, name)
	if err != nil {
		return err
	}
	owner := secretsOwner(server.Config, caller.Principal.DataOwner())
	v, err := a.vault()
	if err != nil {
		return err
	}
	removed, err := v.take(ctx, owner, server.Config)
	if err != nil {
		return err
	}
	dismiss(server, owner)
	for _, held := range removed {
		held.revoke(ctx, a.options.Directory.Settings().Servers)
	}
	return v.database.Scrub(ctx)
}

// DisconnectAll ends all of an owner's accounts.
func (a *Accounts) DisconnectAll(ctx context.Context, owner string) error {
	v, err := a.vault()
	if err != nil {
		return err
	}
	all, err := v.takeAll(ctx, owner)
	for _, held := range all {
		held.revoke(ctx, a.options.Directory.Settings().Servers)
	}
	return err
}

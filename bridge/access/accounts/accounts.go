// Package accounts signs each user in to the remote servers that want OAuth, and keeps their tokens.
package accounts

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"mcpbridge/bridge"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
)

// Options are what Accounts is made with.
type Options struct {
	Directory *bridge.Directory
	Asker     bridge.Asker
	// Database is called only once a server wants OAuth, or a user is deleted.
	Database func() (Database, error)
	// URL is where a browser reaches the bridge. It is empty for one that has no port.
	URL string
}

// Accounts is safe for concurrent use.
type Accounts struct {
	options Options
	vault   func() (*vault, error)
	// providers holds a *provider for each server that has wanted OAuth, by nameOf.
	providers   sync.Map
	discoveries singleflight.Group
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

// For returns the tokens for one of a server's processes. user is whose process it is, or empty.
func (a *Accounts) For(server *config.Server, user string) upstream.Account {
	return tokens{accounts: a, server: server, owner: ownerOf(server, user)}
}

// ownerOf says whose account a user's calls go through. Where callers have no identities, a server has one account.
func ownerOf(server *config.Server, user string) string {
	switch {
	case server.SignsInItself():
		return sharedOwner
	case !server.ManyUsers:
		return config.LocalUser
	}
	return user
}

func (a *Accounts) known(server *config.Server) *provider {
	found, _ := a.providers.Load(nameOf(server))
	p, _ := found.(*provider)
	return p
}

func (a *Accounts) providerOf(ctx context.Context, server *config.Server, c challenge) (*provider, error) {
	known := a.known(server)
	if known != nil && time.Since(known.found) < providerLife {
		return known, nil
	}
	found, err, _ := a.discoveries.Do(nameOf(server), func() (any, error) { return discover(context.WithoutCancel(ctx), server, c) })
	if known != nil && (err != nil || c.metadataURL == "") { // only a challenge says where to look
		return known, nil
	}
	if err != nil {
		return nil, err
	}
	a.providers.Store(nameOf(server), found)
	return found.(*provider), nil
}

func (a *Accounts) load(ctx context.Context, owner string, server *config.Server) (*vault, account, error) {
	v, err := a.vault()
	if err != nil {
		return nil, account{}, err
	}
	held, err := v.get(ctx, owner, server)
	return v, held, err
}

// State is one of a caller's accounts. It holds no token.
type State struct {
	Server    string
	Connected bool
	Scopes    []string
}

// List returns the caller's state at each server that has wanted users to sign in.
func (a *Accounts) List(ctx context.Context, caller *bridge.Caller) (states []State, err error) {
	_, _ = a.options.Directory.Catalog(ctx, caller, catalog.Tools) // which has each server say whether it does
	for _, server := range a.options.Directory.Routing().ServersFor(caller) {
		settings := server.Config
		if !takesSignIns(settings) || settings.OAuth == nil && a.known(settings) == nil {
			continue
		}
		_, held, err := a.load(ctx, ownerOf(settings, caller.Principal.DataOwner()), settings)
		if err != nil {
			return nil, err
		}
		states = append(states, State{Server: settings.Name, Connected: held.Access != "", Scopes: held.Scopes})
	}
	return states, nil
}

// Connected names the configured servers at which an owner has an account. It starts no server.
func (a *Accounts) Connected(ctx context.Context, owner string) (servers []string, err error) {
	v, err := a.vault()
	if err != nil {
		return nil, err
	}
	all, err := v.getAll(ctx, owner)
	for _, server := range a.options.Directory.Routing().Servers {
		if all[nameOf(server.Config)].Access != "" {
			servers = append(servers, server.Config.Name)
		}
	}
	return servers, err
}

func takesSignIns(server *config.Server) bool {
	return server.URL != "" && server.Startable() && !server.SignsInItself() && !server.SharedByUsers()
}

func (a *Accounts) serverNamed(caller *bridge.Caller, name string) (*supervisor.Server, error) {
	routing := a.options.Directory.Routing()
	server := routing.ServerNamed(name)
	if server == nil || !routing.CanSeeServer(caller, server.Config) || !takesSignIns(server.Config) {
		return nil, fault.New(fault.NotFound, "no server named %.100q takes a sign-in: GET /accounts lists those that do", name)
	}
	return server, nil
}

// Disconnect ends the caller's account at a server, and the connections that it had.
func (a *Accounts) Disconnect(ctx context.Context, caller *bridge.Caller, name string) error {
	server, err := a.serverNamed(caller, name)
	if err != nil {
		return err
	}
	owner := ownerOf(server.Config, caller.Principal.DataOwner())
	v, held, err := a.load(ctx, owner, server.Config)
	if err != nil {
		return err
	}
	if err := v.change(ctx, owner, server.Config, func(stored *account) { *stored = account{} }); err != nil {
		return err
	}
	server.Dismiss(caller.ProcessKey(server).Owner)
	held.revoke(ctx)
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
		held.revoke(ctx)
	}
	return err
}

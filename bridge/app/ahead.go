package app

import (
	"context"
	"slices"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/prestart"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/wait"
)

// Cores tells whether the machine has time to spare.
type Cores interface {
	IsIdleFor(context.Context, time.Duration) bool
}

// Expect starts a caller's process of a server ahead of their call, or with "" those that they are likely to call. It returns at once.
func (a *App) Expect(caller *bridge.Caller, server string) {
	if caller.Principal == nil || caller.Principal.Shared {
		return
	}
	kept := *caller // the request is over by the time that it is used
	a.expect(caller.Principal.DataOwner(), server, func(context.Context) *bridge.Caller { return &kept })
}

// ExpectHolder is Expect for the user of a new credential, which verify checks when their turn has come.
func (a *App) ExpectHolder(user string, verify func(context.Context) (*auth.Principal, error)) {
	a.expect(user, "", func(ctx context.Context) *bridge.Caller {
		principal, err := verify(ctx)
		if err != nil {
			return nil
		}
		return &bridge.Caller{Principal: principal}
	})
}

func (a *App) expect(user, server string, identify func(context.Context) *bridge.Caller) {
	if !slices.ContainsFunc(a.Directory.Routing().Servers, func(s *supervisor.Server) bool { return s.Early != nil }) {
		return
	}
	resolve := func(ctx context.Context) (*launch.Owner, []*prestart.Early) {
		caller := identify(ctx)
		if caller == nil {
			return nil, nil
		}
		var usable []*prestart.Early
		for _, s := range a.Directory.Routing().ServersFor(caller) {
			if s.Early != nil {
				usable = append(usable, s.Early)
			}
		}
		return caller.ProcessOwner(), usable
	}
	a.supervisor.Expect(prestart.Sign{User: user, Server: server, Resolve: resolve})
}

// EarlyStarts counts what the users who needed a process have found.
func (a *App) EarlyStarts() prestart.Outcomes { return a.supervisor.EarlyStarts() }

// thisNode is the bridge as early starts see it.
type thisNode struct{ app *App }

func (n thisNode) IsIdleFor(ctx context.Context, window time.Duration) bool {
	if n.app.Cores == nil {
		return wait.Sleep(ctx, window) == nil
	}
	return n.app.Cores.IsIdleFor(ctx, window)
}

// Owns claims a user who has no node yet, as their first request would.
func (n thisNode) Owns(ctx context.Context, user string) bool {
	a := n.app
	if a.Gateway.Ready() != nil {
		return false
	}
	if a.Node == "" {
		return true
	}
	node, err := a.Affinity.Locate(ctx, cluster.Request{User: user, NoHandover: true})
	return err == nil && node == string(a.Node) && !a.Affinity.Members.Draining()
}

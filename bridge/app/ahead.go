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
	a.expect(prestart.Sign{User: caller.Principal.DataOwner(), Server: server}, func(context.Context) *bridge.Caller { return &kept })
}

// Holder is the user of a new credential.
type Holder struct {
	// User is the principal's DataOwner.
	User string
	// Verify checks the credential, once the user's turn has come.
	Verify func(context.Context) (*auth.Principal, error)
	// Tell, if set, passes the news to the node of a cluster that has the user.
	Tell func(ctx context.Context, node string)
}

// ExpectHolder is Expect for a user who has made no request yet.
func (a *App) ExpectHolder(holder Holder) {
	passOn := func(ctx context.Context) {
		if node := a.ownerNode(ctx, holder.User); holder.Tell != nil && node != "" && node != string(a.Node) {
			holder.Tell(ctx, node)
		}
	}
	a.expect(prestart.Sign{User: holder.User, PassOn: passOn}, func(ctx context.Context) *bridge.Caller {
		principal, err := holder.Verify(ctx)
		if err != nil {
			return nil
		}
		return &bridge.Caller{Principal: principal}
	})
}

func (a *App) expect(sign prestart.Sign, identify func(context.Context) *bridge.Caller) {
	if !slices.ContainsFunc(a.Directory.Routing().Servers, func(s *supervisor.Server) bool { return s.Early != nil }) {
		return
	}
	sign.Resolve = func(ctx context.Context) (*launch.Owner, []*prestart.Early) {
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
	a.supervisor.Expect(sign)
}

// ownerNode claims a user who has no node yet, as their first request would. It is "" outside a cluster, or if the lookup fails.
func (a *App) ownerNode(ctx context.Context, user string) string {
	if a.Node == "" {
		return ""
	}
	node, err := a.Affinity.Locate(ctx, cluster.Request{User: user, NoHandover: true})
	if err != nil {
		return ""
	}
	return node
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

func (n thisNode) Owns(ctx context.Context, user string) bool {
	a := n.app
	if a.Gateway.Ready() != nil {
		return false
	}
	return a.Node == "" || a.ownerNode(ctx, user) == string(a.Node) && !a.Affinity.Members.Draining()
}

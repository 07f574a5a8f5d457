// Package users owns what the bridge keeps for each user: it gives them their folder, and deletes all that they have.
package users

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/wire/fault"
)

// Holding is one kind of thing that the bridge keeps for users. Whatever keeps any must be one, or it outlives their deletion.
type Holding struct {
	// Kind names it in a deletion's report. It is empty for bookkeeping, which needs no Find.
	Kind string
	// IsData is set for what a deletion leaves unless it is asked for the data too.
	IsData bool
	// Find returns a Thing for each that an owner has.
	Find   func(ctx context.Context, owner string) ([]Thing, error)
	Remove func(ctx context.Context, owner string) error
}

// Thing is the servers that one thing belongs to. Whoever may use one of them may delete it.
type Thing []string

// Users is safe for concurrent use.
type Users struct {
	Directory *bridge.Directory
	Folders   *Folders
	// Deletions is nil when user tokens are off.
	Deletions *Deletions
	// Holdings are removed in their order, so what writes comes before what it writes to.
	Holdings []Holding
	// InCluster is set where other nodes take a moment to obey a deletion.
	InCluster bool
	// Record hears how each deletion has ended.
	Record func(Request, error)
}

// Request is for the deletion of a user.
type Request struct {
	// By is the credential that asks, and User the user with that credential's rights.
	By, User *auth.Principal
	WithData bool
}

// Delete ends a user's tokens and links, and removes what they have. It returns how much it found of each kind.
func (u *Users) Delete(ctx context.Context, request Request) (_ map[string]int, err error) {
	defer func() { u.Record(request, err) }()
	owner := request.User.Owner()
	found, unknown := find(ctx, u.holdings(request.WithData), owner)
	if err := u.checkCovers(request, found, unknown); err != nil {
		return nil, err
	}
	if err := u.Deletions.add(ctx, owner, quotaOf(request.By), request.WithData); err != nil {
		return nil, err
	}
	if u.InCluster {
		time.Sleep(watch.Lag)
	}
	counts := map[string]int{}
	for kind, things := range found {
		counts[kind] = len(things)
	}
	return counts, u.Remove(ctx, owner, request.WithData)
}

// Remove is the last step of Delete. One failure keeps nothing else from being removed.
func (u *Users) Remove(ctx context.Context, owner string, withData bool) error {
	var failures []error
	for _, holding := range u.holdings(withData) {
		failures = append(failures, holding.Remove(ctx, owner))
	}
	return errors.Join(failures...)
}

func (u *Users) holdings(withData bool) []Holding {
	return slices.DeleteFunc(slices.Clone(u.Holdings), func(h Holding) bool { return h.IsData && !withData })
}

// find goes on after a failure, which must not keep a user's tokens working.
func find(ctx context.Context, holdings []Holding, owner string) (map[string][]Thing, error) {
	found := map[string][]Thing{}
	var failures []error
	for _, holding := range holdings {
		if holding.Kind != "" {
			things, err := holding.Find(ctx, owner)
			found[holding.Kind] = append(found[holding.Kind], things...)
			failures = append(failures, err)
		}
	}
	return found, errors.Join(failures...)
}

// checkCovers refuses the whole deletion, since a part of one would pass for all of it.
func (u *Users) checkCovers(request Request, found map[string][]Thing, unknown error) error {
	closed, hasAny := u.closedTo(request.User)
	switch {
	case len(found[foldersKind]) > 0 && !DeleteFiles.IsInRolesOf(u.Directory.Routing(), request.User):
		return fault.New(fault.Forbidden,
			"the user has folders, and this credential's roles lack bridge:files.delete, so nothing was deleted")
	case len(closed) == 0:
		return nil
	case !hasAny:
		return fault.New(fault.Forbidden, "this credential may use no server, and so may delete no user")
	case unknown != nil:
		return unknown
	}
	isOpen := func(server string) bool { return !closed[server] }
	for _, kind := range slices.Sorted(maps.Keys(found)) {
		for _, thing := range found[kind] {
			if len(thing) > 0 && !slices.ContainsFunc(thing, isOpen) {
				return fault.New(fault.Forbidden,
					"the user has %s of a server that this credential may not use, so nothing was deleted: use the admin token", kind)
			}
		}
	}
	return nil
}

// closedTo returns the servers that a credential's own toolsets and roles keep from it, and whether it has any other.
func (u *Users) closedTo(user *auth.Principal) (closed map[string]bool, hasAny bool) {
	unlimited := *user
	unlimited.Toolsets, unlimited.NeedsRole = nil, false
	routing := u.Directory.Routing()
	closed = map[string]bool{}
	for _, server := range routing.ServersFor(&bridge.Caller{Principal: &unlimited}) {
		if routing.Rules.CanSeeServer(user, server.Config) {
			hasAny = true
		} else {
			closed[server.Config.Name] = true
		}
	}
	return closed, hasAny
}

// quotaOf keeps one app's deletions from using up another's.
func quotaOf(by *auth.Principal) string {
	switch {
	case by.Admin:
		return ""
	case by.Org != "" && by.Org != auth.AnyOrg:
		return "org:" + by.Org
	}
	return by.ID
}

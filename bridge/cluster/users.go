package cluster

import (
	"context"
	"errors"
	"time"

	"mcpbridge/bridge/storage"
)

var errTablesDown = errors.New("the shared tables are down")

func (a *Affinity) locateUser(ctx context.Context, request Request, ttl time.Duration) (string, error) {
	user := a.cache.acquire(request.User)
	defer a.cache.release(user, ttl)
	node, err := a.place(ctx, user, request, ttl)
	if err != nil {
		return "", err
	}
	if !a.Members.Draining() {
		return node, nil
	}
	deputy := a.Members.Deputy(request.Gone)
	switch {
	case node == "" && deputy == "":
		return a.self, nil
	case node == "":
		return deputy, nil
	case node != a.self || request.NoHandover || deputy == "":
		return node, nil
	}
	return deputy, a.handOver(ctx, user)
}

// place returns the user's node, or "" if they have none and this one drains.
func (a *Affinity) place(ctx context.Context, user *entry, request Request, ttl time.Duration) (string, error) {
	if known := user.placement(); a.isFresh(known, request) {
		return known.node, nil
	}
	if err := user.beginUpdate(ctx); err != nil {
		return "", err
	}
	defer user.endUpdate()
	known := user.placement()
	if a.isFresh(known, request) {
		return known.node, nil
	}
	found := known
	err := a.lookUp(ctx, user.name, &found, request.Gone, ttl)
	if err != nil && ctx.Err() == nil {
		err = a.placeInOutage(ctx, &found, request)
	}
	switch {
	case err != nil:
	case found.node == a.self && found.leftovers:
		err = a.EndProcesses(ctx, user.name)
		found.leftovers = err != nil
	case found.node != a.self && known.node == a.self:
		// This only frees them early. They are awaited if the user comes back.
		go func() { _ = a.EndProcesses(context.WithoutCancel(ctx), user.name) }()
	}
	user.setPlacement(found)
	return found.node, err
}

func (a *Affinity) isFresh(known placement, request Request) bool {
	return a.agrees(known, request) && time.Since(known.checked) < cacheTTL
}

// agrees reports whether a placement can serve a request that gives no reason to doubt it.
func (a *Affinity) agrees(known placement, request Request) bool {
	if known.node == a.self {
		return !known.leftovers
	}
	return known.node != "" && known.node != request.Gone && !request.Forwarded
}

// lookUp brings a placement up to date with the user's record, which it claims or renews as needed.
func (a *Affinity) lookUp(ctx context.Context, user string, p *placement, gone string, ttl time.Duration) error {
	if !a.Members.Up() {
		return errTablesDown
	}
	began := time.Now() // a stall during the lookup must count against the answer
	table, key := a.users.Of(user), storage.Key(user)
	// Only this node writes its own name. So whenever it has to, another may have served the user since it last did.
	node, err := a.claim(ctx, table, key, gone, ttl, func() {
		p.leftovers = true
		p.renewed = began
	})
	if err != nil {
		return err
	}
	p.node, p.checked = node, began
	if node == a.self && time.Since(p.renewed) > renewEvery && table.Renew(ctx, key, ttl) == nil {
		p.renewed = began
	}
	return nil
}

package registry

import (
	"cmp"
	"context"
	"time"

	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	maxMisses = 10_000
	missTTL   = 3 * time.Second
	// cacheTTL is short, because a node that never knew a tool cannot tell that it has since been removed.
	cacheTTL = 30 * time.Second
)

// Lookup looks for a tool that a call names: in memory, in the cache, then in the registry.
// With an org it looks only for that org's names. If the tool exists, Changed has seen it on return. A miss is no error.
// Only the catalogue knows a shortened name, so here it is always a miss, after a load that brings its tool.
func (r *Registry) Lookup(ctx context.Context, org, name string) error {
	if owner := orgOf(name); owner == "" || org != "" && owner != org {
		return nil
	}
	// The search does not end with the caller who began it, since others may share it.
	outcome := r.lookups.DoChan(name, func() (_ any, err error) {
		defer fault.Recover(&err)
		ctx, cancel := context.WithTimeoutCause(r.ctx, r.options.Settings.Timeout, r.tooSlow())
		defer cancel()
		return nil, r.search(ctx, name)
	})
	select {
	case result := <-outcome:
		if result.Err != nil {
			return fault.New(fault.ServerUnavailable, "cannot look %q up in the registry: %v", name, result.Err)
		}
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Registry) search(ctx context.Context, name string) error {
	if r.has(name) {
		return r.announce(ctx)
	}
	running, next := r.loads()
	if !r.options.Settings.AutoSync {
		return r.awaitFirstLoad(ctx, running, next)
	}
	if missed, _ := r.misses.Get(ctx, name); missed != nil {
		return nil
	}
	r.readCache(ctx, name)
	if r.has(name) {
		return r.announce(ctx)
	}
	// A load under way may bring the tool, but only one that begins after the call can show that there is none.
	if running != nil {
		if err := wait.For(ctx, running.done); err != nil {
			return err
		}
	}
	if !r.has(name) {
		r.requestLoad(next)
		if err := wait.For(ctx, next.done); err != nil {
			return err
		}
	}
	if r.has(name) {
		r.writeCache(ctx, name)
		return r.announce(r.ctx)
	}
	if next.err != nil {
		return next.err
	}
	_, err := r.misses.Add(ctx, name, []byte{1}, missTTL)
	return err
}

func (r *Registry) has(name string) bool { return r.table.get(name).tool != nil }

func (r *Registry) awaitFirstLoad(ctx context.Context, running, next *load) error {
	if !wait.IsClosed(r.settled) {
		if err := wait.For(ctx, cmp.Or(running, next).done); err != nil {
			return err
		}
	}
	return r.Err()
}

// readCache leaves most of the time to the registry, which can answer though Redis is down.
func (r *Registry) readCache(ctx context.Context, name string) {
	if r.cache == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.options.Settings.Timeout/5)
	defer cancel()
	if raw, err := r.cache.Get(ctx, name); err == nil && raw != nil && rawjson.Valid(raw) {
		if cached, err := r.parseRecord(raw); err == nil && cached.name == name {
			r.table.applyCached(cached, time.Now())
		}
	}
}

func (r *Registry) writeCache(ctx context.Context, name string) {
	if raw := r.table.get(name).raw; r.cache != nil && raw != nil {
		ctx, cancel := context.WithTimeout(ctx, r.options.Settings.Timeout/5)
		defer cancel()
		if _, err := r.cache.Add(ctx, name, raw, cacheTTL); err != nil {
			r.log.Debug("cannot share a registry record", "record", name, "error", err)
		}
	}
}

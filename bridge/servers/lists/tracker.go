package lists

import (
	"context"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/mcp"
)

// relistEvery is the fastest that a server can make the bridge read its lists.
const relistEvery = 20 * time.Millisecond

var announcements = map[string][]catalog.Kind{
	mcp.ToolsChanged:     {catalog.Tools},
	mcp.PromptsChanged:   {catalog.Prompts},
	mcp.ResourcesChanged: {catalog.Resources, catalog.Templates},
}

// Publish makes a listing current. Kinds that the server announced count as changed even if they are the same.
type Publish func(listing *catalog.Listing, announced []catalog.Kind)

// Tracker keeps one process's lists current. It is safe for concurrent use.
type Tracker struct {
	wake chan struct{}

	mu sync.Mutex
	// stale are the kinds to read again, and announced those of them that the server said have changed.
	stale, announced []catalog.Kind
	// silent holds the kinds whose changes the server would not announce, with when each was last read.
	silent map[catalog.Kind]time.Time
	// next is closed when the kinds that are stale now have been read, and current when those being read have. Each may be nil.
	next, current chan struct{}
}

// NewTracker makes a tracker, which can take notifications before its process has started.
func NewTracker() *Tracker {
	return &Tracker{wake: make(chan struct{}, 1), silent: map[catalog.Kind]time.Time{}}
}

// Notified reports whether a notification is about a list, which is then read again.
func (t *Tracker) Notified(method string) bool {
	kinds := announcements[method]
	if kinds == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.markStale(kinds...)
	t.announced = union(t.announced, kinds)
	return true
}

// Invalidate has every list read again.
func (t *Tracker) Invalidate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.markStale(AllKinds()...)
}

// Freshen has a list read again if it is older than maxAge and its server would not have said that it changed.
func (t *Tracker) Freshen(kind catalog.Kind, maxAge time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if lastRead, isSilent := t.silent[kind]; isSilent && time.Since(lastRead) >= maxAge {
		t.silent[kind] = time.Now()
		t.markStale(kind)
	}
}

// Relisting returns a channel that is closed when every change so far has been read, or nil if all have.
func (t *Tracker) Relisting() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next != nil {
		return t.next
	}
	return t.current
}

// ReadFirst reads every list of a process that has just started.
func (t *Tracker) ReadFirst(ctx context.Context, reader Reader) (*catalog.Listing, error) {
	defer t.endReading()
	peer := reader.Conn.Server
	listing := &catalog.Listing{Revision: peer.Revision, Capabilities: peer.Capabilities, Info: peer.Info, Instructions: peer.Instructions}
	t.findSilentKinds(listing)
	t.beginReading()
	listing, err := reader.read(ctx, listing, AllKinds())
	if err != nil {
		return nil, err
	}
	t.endReading()
	// Some servers add tools just after the handshake. Callers should not see the list from before.
	stale, _ := t.beginReading()
	return reader.read(ctx, listing, stale)
}

// Follow reads what becomes stale, and publishes each new listing, until ctx ends.
func (t *Tracker) Follow(ctx context.Context, reader Reader, listing *catalog.Listing, publish Publish) {
	for wait.For(ctx, t.wake) == nil {
		stale, announced := t.beginReading()
		if stale == nil {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, min(reader.Plan.Server.StartTimeout, reader.Plan.Server.CallTimeout))
		next, err := reader.read(limited, listing, stale)
		cancel()
		if err == nil {
			listing = next
			publish(listing, announced)
		} else if ctx.Err() == nil {
			reader.Log.Warn("kept the server's previous lists", "error", reader.Plan.Redact(err.Error()))
		}
		t.endReading()
		_ = wait.Sleep(ctx, relistEvery)
	}
	t.beginReading() // nobody waits for what will never be read
	t.endReading()
}

func (t *Tracker) findSilentKinds(listing *catalog.Listing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, kind := range AllKinds() {
		if listing.Has(kind.Capability()) && !listing.Has(kind.Capability(), "listChanged") {
			t.silent[kind] = time.Now()
		}
	}
}

func (t *Tracker) markStale(kinds ...catalog.Kind) {
	t.stale = union(t.stale, kinds)
	if t.next == nil {
		t.next = make(chan struct{})
	}
	wait.Wake(t.wake)
}

func (t *Tracker) beginReading() (stale, announced []catalog.Kind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stale, announced = t.stale, t.announced
	t.stale, t.announced = nil, nil
	t.current, t.next = t.next, nil
	return stale, announced
}

func (t *Tracker) endReading() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != nil {
		close(t.current)
		t.current = nil
	}
}

func union(kinds, more []catalog.Kind) []catalog.Kind {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(kinds, more))))
}

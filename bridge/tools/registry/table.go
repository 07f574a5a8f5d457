package registry

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxEntries counts tools and tombstones.
	maxEntries   = 200_000
	tombstoneTTL = 24 * time.Hour
	// listLag is how far the list may be behind the events, where revisions cannot tell.
	listLag = time.Minute
)

// entry is the newest known state of a name. With no tool it is a tombstone.
type entry struct {
	record
	// deleted marks the tombstone of an event, and not of a list that lacked the tool.
	deleted bool
	// trusted is the time before which a list must not have begun, to overrule this without a revision.
	trusted time.Time
	written time.Time
}

// table merges what lists, events and the cache say, in whatever order they come.
type table struct {
	changed atomic.Bool
	// digest is the same on nodes that hold the same tools.
	digest atomic.Uint64

	mu      sync.Mutex
	entries map[string]*entry
}

func (t *table) get(name string) record {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.entries[name]; known != nil {
		return known.record
	}
	return record{}
}

func (t *table) tools() (tools []*Tool) {
	t.mu.Lock()
	for _, known := range t.entries {
		if known.tool != nil {
			tools = append(tools, known.tool)
		}
	}
	t.mu.Unlock()
	slices.SortFunc(tools, func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
	return tools
}

func (t *table) put(next entry) {
	var before []byte
	if known := t.entries[next.name]; known != nil {
		before = known.raw
		next.revision = max(next.revision, known.revision)
	}
	t.entries[next.name] = &next
	if !bytes.Equal(before, next.raw) {
		t.changed.Store(true)
		t.digest.Add(digestOf(next.raw) - digestOf(before))
	}
}

func digestOf(raw []byte) uint64 {
	if raw == nil {
		return 0
	}
	sum := sha256.Sum256(raw)
	return binary.BigEndian.Uint64(sum[:])
}

// rival returns the entry that a record has to beat. The deletion of a lower patch is none, and is dropped.
func (t *table) rival(next record) *entry {
	if known := t.entries[next.name]; known != nil && known.deleted && next.tool != nil && next.patch > known.patch {
		delete(t.entries, next.name)
	}
	return t.entries[next.name]
}

// applyEvent takes a newer state. Of two with one revision the deletion wins, so that their order does not matter.
func (t *table) applyEvent(event record, now time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event.tool == nil && event.anyPatch {
		event.patch = math.MaxInt
	}
	known := t.rival(event)
	if known != nil && event.patch < known.patch {
		if known.tool != nil {
			return nil
		}
		if event.tool == nil {
			event.patch = known.patch // or a repeated event could bring the higher patch back
		}
	}
	if known == nil && len(t.entries) >= maxEntries {
		return fmt.Errorf("the bridge holds %d tools and tombstones already", maxEntries)
	}
	if known == nil || event.revision > known.revision || event.revision == known.revision && event.tool == nil {
		t.put(entry{record: event, deleted: event.tool == nil, trusted: now.Add(listLag), written: now})
	}
	return nil
}

// applyCached takes another node's record, unless this node knows better.
func (t *table) applyCached(cached record, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.entries[cached.name]; known == nil && len(t.entries) < maxEntries || known != nil && cached.revision > known.revision {
		t.put(entry{record: cached, trusted: now, written: now})
	}
}

// applyList takes a whole list that was asked for at began.
func (t *table) applyList(listed map[string]record, began time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, next := range listed {
		if known := t.rival(next); known == nil || known.yieldsTo(next, began) {
			t.put(entry{record: next, written: began})
		}
	}
	for name, known := range t.entries {
		switch _, present := listed[name]; {
		case present || began.Before(known.trusted):
		case known.tool != nil:
			t.put(entry{record: record{identity: known.identity}, written: began})
		case began.Sub(known.written) > tombstoneTTL || len(t.entries) >= maxEntries:
			delete(t.entries, name)
		}
	}
}

func (e *entry) yieldsTo(listed record, began time.Time) bool {
	if listed.revision == 0 || listed.revision == e.revision && !e.deleted {
		return !began.Before(e.trusted)
	}
	return listed.revision > e.revision
}

package redis_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpbridge/bridge/storage/redis"
	"mcpbridge/sse"
)

func stream() sse.Key { return sse.Key{Owner: "ann", ID: "s"} }

func eventForms(events, size int) forms[sse.Store] {
	limits := sse.DefaultLimits()
	limits.Events, limits.Bytes = events, size
	return eventFormsWithin(limits)
}

func eventFormsWithin(limits sse.Limits) forms[sse.Store] {
	return forms[sse.Store]{
		"memory": inMemory(func() sse.Store { return sse.NewBuffer(limits) }),
		"Redis":  onRedis(func(c *redis.Cluster) sse.Store { return c.Events(limits) }),
	}
}

func add(store sse.Store, events ...string) {
	for _, event := range events {
		store.Add(stream(), []byte(event))
	}
}

func numbers(count int) (events []string) {
	for i := range count {
		events = append(events, fmt.Sprint(i))
	}
	return events
}

func attach(t *testing.T, store sse.Store, lastID string) sse.Cursor {
	return must(store.Attach(t.Context(), &sse.Reader{Key: stream(), LastEventID: lastID}))
}

// drain reads all that is there, and shows a gap as "gap".
func drain(t *testing.T, cursor sse.Cursor) (events, ids []string) {
	t.Helper()
	for {
		batch, over := cursor.Next(t.Context())
		equal(t, over || len(batch) > sse.MaxBatchEvents+1, false)
		if len(batch) == 0 {
			return events, ids
		}
		for _, entry := range batch {
			if bytes.HasPrefix(entry.Event, []byte(`{"type":"gap"`)) {
				entry.Event = []byte("gap")
			}
			events, ids = append(events, string(entry.Event)), append(ids, entry.ID)
		}
		equal(t, cursor.Position(), ids[len(ids)-1])
	}
}

func visit(t *testing.T, store sse.Store, lastID string) string {
	t.Helper()
	cursor := attach(t, store, lastID)
	defer cursor.Close()
	events, _ := drain(t, cursor)
	return strings.Join(events, " ")
}

// follow reads as a served stream does: once, and then only when it is woken.
func follow(t *testing.T, cursor sse.Cursor, count int) []string {
	t.Helper()
	events, _ := drain(t, cursor)
	for len(events) < count {
		select {
		case <-cursor.Ready():
		case <-time.After(patience):
			t.Fatalf("no wake-up after %q", events)
		}
		more, _ := drain(t, cursor)
		events = append(events, more...)
	}
	return events
}

func TestAStreamResumesExactlyFromAnyPoint(t *testing.T) {
	eventForms(1000, 1<<20).run(t, func(t *testing.T, here, there sse.Store) {
		cursor, sent := attach(t, there, ""), numbers(2*sse.MaxBatchEvents+5)
		start := cursor.Position()
		add(here, sent...)
		events, ids := drain(t, cursor)
		equal(t, events, sent)
		for i, id := range slices.Insert(ids, 0, start) {
			equal(t, visit(t, here, id), strings.Join(sent[i:], " "))
		}
	})
}

func TestOverflowByCountLeavesOneGap(t *testing.T) {
	eventForms(3, 1<<20).run(t, func(t *testing.T, here, there sse.Store) {
		cursor := attach(t, there, "")
		add(here, "a", "b")
		_, ids := drain(t, cursor)
		add(here, "c", "d", "e")
		equal(t, visit(t, here, ids[0]), "gap c d e")
		equal(t, visit(t, here, ids[1]), "c d e")
		add(here, "f")
		events, ids := drain(t, cursor)
		equal(t, events, []string{"gap", "d", "e", "f"})
		equal(t, visit(t, here, ids[0]), "d e f")
	})
}

func TestOverflowByBytesLeavesAGapAndKeepsTheNewest(t *testing.T) {
	eventForms(1000, 10).run(t, func(t *testing.T, here, there sse.Store) {
		add(here, "aaaaa", "bbbbb", "ccccc")
		equal(t, visit(t, there, ""), "gap bbbbb ccccc")
		add(here, "d", "larger-than-the-limit")
		equal(t, visit(t, there, ""), "gap larger-than-the-limit")
	})
}

func TestAnUnknownIDGetsAGapAndAllThatIsKept(t *testing.T) {
	eventForms(1000, 1<<20).run(t, func(t *testing.T, here, there sse.Store) {
		add(here, "a", "b")
		_, ids := drain(t, attach(t, here, ""))
		for _, id := range []string{"nonsense", "other-1", "-", "1", ids[0] + "000", ids[0] + "x", ids[0] + strings.Repeat("9", 30)} {
			equal(t, id+": "+visit(t, there, id), id+": gap a b")
		}
	})
}

func TestAReaderThatLeavesBeforeItsGapStillGetsIt(t *testing.T) {
	eventForms(1000, 1<<20).run(t, func(t *testing.T, here, there sse.Store) {
		add(here, "a")
		equal(t, visit(t, there, attach(t, here, "other-1").Position()), "gap a")
	})
}

func TestAFreshReaderGetsWhatNobodyHasHad(t *testing.T) {
	eventForms(1000, 1<<20).run(t, func(t *testing.T, here, there sse.Store) {
		add(here, "a", "b")
		equal(t, visit(t, there, ""), "a b")
		equal(t, visit(t, here, ""), "")
		add(here, "c")
		failing := attach(t, here, "")
		batch, _ := failing.Next(t.Context())
		equal(t, len(batch), 1)
		failing.Unread()
		failing.Close()
		equal(t, visit(t, there, ""), "c")
	})
}

func TestEveryReaderIsWokenAndGetsEventsInOrder(t *testing.T) {
	eventForms(1000, 1<<20).run(t, func(t *testing.T, here, there sse.Store) {
		cursors, sent := []sse.Cursor{attach(t, here, ""), attach(t, there, "")}, numbers(200)
		go func() {
			for _, event := range sent {
				here.AddLater(stream(), []byte(event))
			}
		}()
		for _, cursor := range cursors {
			equal(t, follow(t, cursor, len(sent)), sent)
		}
		add(here, "last")
		for _, cursor := range cursors {
			eventually(t, "the reader is woken", func() bool { return len(cursor.Ready()) > 0 })
		}
	})
}

func TestOwnersOfOneStreamIDAreApart(t *testing.T) {
	eventForms(1000, 1<<20).run(t, func(t *testing.T, here, there sse.Store) {
		for _, key := range []sse.Key{{Owner: "bob", ID: "s"}, {Owner: "an", ID: "ns"}} {
			here.Add(key, []byte("theirs"))
			_, ids := drain(t, must(there.Attach(t.Context(), &sse.Reader{Key: key})))
			equal(t, visit(t, there, ids[0]), "gap")
		}
		add(here, "mine")
		equal(t, visit(t, there, ""), "mine")
	})
}

func TestAQuietStreamWithAReaderOutlastsTheLinger(t *testing.T) {
	limits := sse.DefaultLimits()
	limits.Linger = 2 * time.Second
	eventFormsWithin(limits).run(t, func(t *testing.T, here, there sse.Store) {
		cursor := attach(t, there, "")
		for began := time.Now(); time.Since(began) < limits.Linger*3/2; {
			time.Sleep(20 * time.Millisecond)
			cursor.Next(t.Context()) // as a served stream does at each keepalive
		}
		add(here, "a")
		equal(t, follow(t, cursor, 1), []string{"a"})
	})
}

package files

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

// withEntries makes a store with a quota of 10 bytes, and a small limit on entries.
func withEntries(t *testing.T, entries int64) *Store {
	store := NewStore(t.TempDir(), Limits{MaxSize: 100, Quota: 10})
	store.bounds.entries, store.tracker.bounds.entries = entries, entries
	t.Cleanup(store.Close)
	return store
}

func pass(length time.Duration) {
	<-time.After(length)
	synctest.Wait()
}

func TestUploadsAndDeletionsKeepTheTallyWithoutAWalk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ann := withEntries(t, 100).Of("ann")
		for _, name := range []string{"a", "b/c/d", "b/c/e", "a", "b/f"} {
			want(t, name, put(t, ann, name, sized(len(name)/2+1)), "")
		}
		want(t, "deleting a folder with files", ann.Delete(t.Context(), "b/c"), fault.Conflict)
		want(t, "deleting", ann.Delete(t.Context(), "b/c/d"), "")
		want(t, "deleting", ann.Delete(t.Context(), "b/c/e"), "")
		measured, _ := ann.measure(t.Context(), ann.dir)
		write(t, ann, "by a tool", 7)
		want(t, "the next", put(t, ann, "g", sized(1)), "")
		if known := ann.store.tracker.standing("ann", "").usage; known != measured.plus(usage{bytes: 1, entries: 1}) {
			t.Errorf("the tally is %v, one file after %v", known, measured)
		}
		pass(time.Second)
		want(t, "once the tally has expired", put(t, ann, "h", sized(1)), fault.TooLarge)
	})
}

func TestUnfinishedUploadsAndNewFoldersCountAsEntries(t *testing.T) {
	ann := withEntries(t, 3).Of("ann")
	form := ann.Begin()
	for _, name := range []string{"a", "b", "c"} {
		want(t, name, form.Add(t.Context(), name, sized(0)), "")
	}
	want(t, "beside the form", put(t, ann, "d", sized(0)), fault.TooLarge)
	form.Close()
	want(t, "with its folders", put(t, ann, "a/b/c/d", sized(0)), fault.TooLarge)
	if left := names(t, ann, Query{}); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
	want(t, "at the limit", put(t, ann, "a/b/c", sized(0)), "")
	want(t, "its replacement", put(t, ann, "a/b/c", sized(1)), "")
}

func TestOneUsersUnfinishedUploadsLeaveRoomForAnother(t *testing.T) {
	store := withEntries(t, 100)
	store.stagedFiles = share.NewPool(10)
	for i := range 9 {
		upload := store.Of("ann").Begin()
		defer upload.Close()
		if err := upload.Add(t.Context(), fmt.Sprint(i), sized(0)); fault.Is(err, fault.Overloaded) != (i == 8) {
			t.Fatalf("upload %d: %v", i, err)
		}
	}
	want(t, "another user's", put(t, store.Of("bob"), "a", sized(1)), "")
}

func TestAUserOverALimitCanListAndDeleteAllThatCounts(t *testing.T) {
	ann := withEntries(t, 3).Of("ann")
	for _, name := range []string{"big", "line\nbreak", strings.Repeat("d/", maxDepth+5) + "hidden"} {
		write(t, ann, name, 20)
	}
	want(t, "an empty file", put(t, ann, "new", sized(0)), fault.TooLarge)
	want(t, "a smaller file", put(t, ann, "big", sized(15)), "")
	all := names(t, ann, Query{})
	for _, name := range []string{all[0], all[len(all)-1], all[len(all)-2]} {
		if ann.Excess() == nil {
			t.Fatalf("the folder passes with %.20q in it", name)
		}
		want(t, "deleting", ann.Delete(t.Context(), name), "")
	}
	if left := names(t, ann, Query{}); len(left) > 0 || ann.Excess() != nil {
		t.Errorf("%d entries are left, and %v", len(left), ann.Excess())
	}
}

func TestAWriteLongAfterItsCallIsFoundAndIdleOwnersAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := withEntries(t, 100)
		store.NoteCall("ann")
		store.NoteCall("bob")
		pass(10 * time.Minute)
		write(t, store.Of("ann"), "late", 11)
		pass(24 * time.Hour)
		store.tracker.mu.Lock()
		_, hasBob := store.tracker.owners["bob"]
		store.tracker.mu.Unlock()
		if hasBob || !store.NoteCall("ann") {
			t.Errorf("bob is remembered: %t; ann has %v", hasBob, store.Of("ann").Excess())
		}
	})
}

func TestOneGroupsUnfinishedUploadsLeaveRoomForAnother(t *testing.T) {
	store := withEntries(t, 100)
	store.stagedFiles = share.NewPool(32)
	fill := func(owner, group string) (staged int) {
		for {
			upload := store.Of(owner).CountedAs(share.Claimant{Group: group}).Begin()
			t.Cleanup(upload.Close)
			if upload.Add(t.Context(), fmt.Sprint(staged), sized(0)) != nil {
				return staged
			}
			staged++
		}
	}
	taken := 0
	for user := range 7 {
		taken += fill(fmt.Sprint(user), "key")
	}
	if other := fill("bob", "other"); taken != 30 || other != 1 {
		t.Errorf("the key's users staged %d files and another group %d, want 30 and 1", taken, other)
	}
}

package files

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"mcpbridge/bridge/wire/fault"
)

// writtenBy returns the names of the files that an observation finds.
func writtenBy(t *testing.T, folder Folder, work func()) string {
	t.Helper()
	observation := folder.Observe()
	work()
	written, hasMore := observation.End(t.Context())
	var found []string
	for _, file := range written {
		found = append(found, file.Name)
	}
	if hasMore {
		return fmt.Sprint(len(found), " and more")
	}
	return strings.Join(found, " ")
}

func observedStore(t *testing.T) *Store {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells files that were written just before from those written during")
	}
	store := NewStore(t.TempDir(), Limits{MaxSize: 1 << 20, Quota: 1 << 20})
	t.Cleanup(store.Close)
	return store
}

func TestAnObservationFindsWhatToolsWriteAndNothingElse(t *testing.T) {
	store := observedStore(t)
	ann, bob := store.Of("ann"), store.Of("bob")
	at := func(name string) string { return filepath.Join(ann.dir, name) }
	write(t, ann, "old/a", 1)
	write(t, ann, "kept", 1)
	write(t, bob, "his", 1)
	for _, step := range []struct {
		want string
		work func()
	}{
		{"", func() {}},
		{"new/deep/b old/a", func() { write(t, ann, "old/a", 2); write(t, ann, "new/deep/b", 1) }},
		{"new/deep/b", func() { write(t, ann, "new/deep/b", 2); write(t, bob, "his", 2) }},
		{"moved/deep/b", func() { want(t, "moving", os.Rename(at("new"), at("moved")), "") }},
		{"moved/deep/c", func() { write(t, ann, "moved/deep/c", 1) }},
		{".env", func() { write(t, ann, ".git/objects/x", 1); write(t, ann, ".env", 1) }},
		{"", func() { write(t, ann, "temporary", 1); want(t, "removing", os.Remove(at("temporary")), "") }},
		{"", func() { want(t, "linking", os.Symlink(bob.dir, at("link")), ""); write(t, bob, "his", 3) }},
		{"", func() { storeOnce(t, ann, "uploads/u", "uploaded") }},
		{"uploads/8d3b2a0e6a1e/v", func() { write(t, ann, "uploads/8d3b2a0e6a1e/v", 1) }},
		{"again", func() { want(t, "erasing", os.RemoveAll(ann.dir), ""); write(t, ann, "again", 1) }},
		{"later", func() { write(t, ann, "later", 1) }},
	} {
		if got := writtenBy(t, ann, step.work); got != step.want {
			t.Fatalf("got %q, want %q", got, step.want)
		}
	}
}

func TestAnObservationOutlastsAFloodOfEvents(t *testing.T) {
	store := observedStore(t)
	ann, bob := store.Of("ann"), store.Of("bob")
	write(t, ann, "dir/a", 1)
	write(t, bob, "0", 1)
	var his string
	hers := writtenBy(t, ann, func() {
		his = writtenBy(t, bob, func() {
			for i := range 17_000 {
				write(t, bob, fmt.Sprint(i%200), 1)
			}
			write(t, ann, "dir/a", 2)
			write(t, ann, "made/b", 2)
		})
	})
	if hers != "dir/a made/b" || his != "100 and more" {
		t.Errorf("got %q and %q", hers, his)
	}
	if got := writtenBy(t, ann, func() { write(t, ann, "made/b", 3) }); got != "made/b" {
		t.Errorf("afterwards: %q", got)
	}
}

func storeOnce(t *testing.T, folder Folder, name, content string) string {
	t.Helper()
	stored, err := folder.StoreOnce(t.Context(), name, strings.NewReader(content))
	want(t, "storing", err, "")
	return stored.Name
}

func TestStoreOnceKeepsOneCopyAndReplacesNothing(t *testing.T) {
	store := NewStore(t.TempDir(), Limits{MaxSize: 99, Quota: 99})
	defer store.Close()
	ann := store.Of("ann")
	first := storeOnce(t, ann, "uploads/a.txt", "abc")
	if again := storeOnce(t, ann, "uploads/a.txt", "abc"); first != "uploads/ba7816bf8f01/a.txt" || again != first {
		t.Errorf("got %q and %q", first, again)
	}
	write(t, ann, first, 3) // as a tool would
	if beside := storeOnce(t, ann, "uploads/a.txt", "abc"); beside != "uploads/ba7816bf8f01-2/a.txt" {
		t.Errorf("after an edit: %q", beside)
	}
	if edited, _ := os.ReadFile(filepath.Join(ann.dir, first)); string(edited) == "abc" {
		t.Error("the edit is lost")
	}
}

func BenchmarkObservation(b *testing.B) {
	store := NewStore(b.TempDir(), Limits{})
	defer store.Close()
	ann := store.Of("ann")
	for i := range 20_000 {
		dir := filepath.Join(ann.dir, fmt.Sprint(i%100))
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600)); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		ann.Observe().End(b.Context())
	}
}

func TestStoreOnceNeedsNoRoomForAFileThatIsThere(t *testing.T) {
	store := NewStore(t.TempDir(), Limits{MaxSize: 9, Quota: 10})
	defer store.Close()
	ann := store.Of("ann")
	if first := storeOnce(t, ann, "a.txt", "1234567"); storeOnce(t, ann, "a.txt", "1234567") != first {
		t.Error("it was stored twice")
	}
	_, err := ann.StoreOnce(t.Context(), "a.txt", strings.NewReader("7654321"))
	want(t, "another", err, fault.TooLarge)
}

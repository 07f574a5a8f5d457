package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"mcpbridge/bridge/share"
)

// write makes a file as a tool would.
func write(t testing.TB, folder Folder, name string, size int) {
	t.Helper()
	if err := os.MkdirAll(folder.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(folder.dir)
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, make([]byte, size), 0o600), root.Close())
	if err != nil {
		t.Fatal(err)
	}
}

func names(t testing.TB, folder Folder, query Query) (all []string) {
	t.Helper()
	for file, err := range folder.List(t.Context(), query) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, file.Name)
	}
	return all
}

func regularFiles(t *testing.T, folder Folder) (all []File) {
	t.Helper()
	for file, err := range folder.List(t.Context(), Query{}) {
		want(t, "the list", err, "")
		if file.Mode.IsRegular() {
			all = append(all, file)
		}
	}
	return all
}

func TestListAgreesWithWalkDirForEveryPrefixAndCursor(t *testing.T) {
	ann := NewStore(t.TempDir(), Limits{}).Of("ann")
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var name string
		for range random.IntN(4) {
			name += []string{"a/", "a-b/", "ab/"}[random.IntN(3)]
		}
		write(t, ann, name+[]string{"a.txt", "b", "0"}[random.IntN(3)], 0)
	}
	var all []string
	_ = fs.WalkDir(os.DirFS(ann.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		all = append(all, name)
		return err
	})
	for _, prefix := range []string{"", "a", "a/", "a/a", "ab/a/", "a-b/b", "b/", "x", "./", "../", "/", "a//"} {
		for i := range all {
			query := Query{Prefix: prefix, After: strings.TrimPrefix(all[i], ".")}
			wanted := slices.DeleteFunc(slices.Clone(all[i+1:]), func(name string) bool { return !strings.HasPrefix(name, prefix) })
			if got := names(t, ann, query); !slices.Equal(got, wanted) {
				t.Fatalf("%+v: got %q, want %q", query, got, wanted)
			}
		}
	}
}

func TestListGivesEveryNameWhenTheyDoNotFitInMemory(t *testing.T) {
	store := NewStore(t.TempDir(), Limits{})
	store.names = share.NewPool(0)
	ann := store.Of("ann")
	var wanted []string
	for i := range entriesPerTurn + 10 {
		wanted = append(wanted, fmt.Sprintf("%0100d", i))
		write(t, ann, wanted[i], 0)
	}
	var got []string
	for file, err := range ann.List(t.Context(), Query{}) {
		want(t, "listing", err, "")
		got = append(got, file.Name)
		if held := store.names.Used(); held > minBatch {
			t.Fatalf("it holds %d bytes of names", held)
		}
	}
	if !slices.Equal(got, wanted) || store.names.Used() != 0 {
		t.Errorf("got %d of %d names, and %d bytes stay claimed", len(got), len(wanted), store.names.Used())
	}
}

func TestListCostsTheSameForEachEntryAtAnyDepth(t *testing.T) {
	store := NewStore(t.TempDir(), Limits{})
	allocations := func(depth int) float64 {
		folder := store.Of(fmt.Sprint(depth))
		write(t, folder, strings.Repeat("a/", depth)+"f", 0)
		return testing.AllocsPerRun(1, func() { names(t, folder, Query{}) })
	}
	if shallow, deep := allocations(50), allocations(500); deep > 20*shallow {
		t.Errorf("ten times the depth takes %v allocations, against %v", deep, shallow)
	}
}

func TestStalledListsHoldUpNoOtherUserAndEndWithTheirClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := NewStore(t.TempDir(), Limits{MaxSize: 9, Quota: 9})
		ann, bob := store.Of("ann"), store.Of("bob")
		write(t, ann, "a", 0)
		write(t, bob, "b", 0)
		for range maxLists {
			next, stop := iter.Pull2(ann.List(t.Context(), Query{}))
			defer stop()
			_, err, _ := next()
			want(t, "listing", err, "")
		}
		if got := names(t, bob, Query{}); len(got) != 1 {
			t.Errorf("another user gets %q", got)
		}
		want(t, "her own upload", put(t, ann, "c", sized(1)), "")
		left, leave := context.WithCancel(t.Context())
		leave()
		for _, folder := range []Folder{ann, bob} {
			next, stop := iter.Pull2(folder.List(left, Query{}))
			defer stop()
			if _, err, _ := next(); !errors.Is(err, context.Canceled) {
				t.Errorf("a list whose client has left gives %v", err)
			}
		}
	})
}

func crowded(b *testing.B, count, depth int) Folder {
	folder := NewStore(b.TempDir(), Limits{MaxSize: 9, Quota: 9}).Of("ann")
	for i := range count {
		write(b, folder, fmt.Sprint(strings.Repeat("a/", depth), i), 0)
	}
	b.ReportAllocs()
	return folder
}

func BenchmarkList(b *testing.B) {
	for _, size := range [][2]int{{9_900, 0}, {99_000, 0}, {2, 50}, {2, 500}} {
		b.Run(fmt.Sprintf("files=%d/depth=%d", size[0], size[1]), func(b *testing.B) {
			folder := crowded(b, size[0], size[1])
			for b.Loop() {
				names(b, folder, Query{})
			}
		})
	}
}

func BenchmarkUpload(b *testing.B) {
	for _, count := range []int{0, 99_000} {
		b.Run(fmt.Sprint("files=", count), func(b *testing.B) {
			folder := crowded(b, count, 0)
			for b.Loop() {
				if err := put(b, folder, "x", sized(1)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkNoteCall(b *testing.B) {
	store := crowded(b, 0, 0).store
	defer store.Close()
	for b.Loop() {
		store.NoteCall("ann")
	}
}

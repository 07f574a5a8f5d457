package files

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"mcpbridge/bridge/wire/fault"
)

func put(t testing.TB, folder Folder, name string, content io.Reader) error {
	t.Helper()
	upload := folder.Begin()
	defer upload.Close()
	if err := upload.Add(t.Context(), name, content); err != nil {
		return err
	}
	_, err := upload.Commit(t.Context())
	return err
}

func want(t *testing.T, what string, err error, code fault.Code) {
	t.Helper()
	if code == "" && err != nil || code != "" && !fault.Is(err, code) {
		t.Fatalf("%s: got %v, want %q", what, err, code)
	}
}

func sized(size int) io.Reader { return bytes.NewReader(make([]byte, size)) }

func TestARefusedOrBrokenUploadLeavesTheOldFileAndNothingElse(t *testing.T) {
	store := NewStore(t.TempDir(), Limits{MaxSize: 6, Quota: 10})
	ann := store.Of("ann")
	want(t, "the first", put(t, ann, "a", sized(6)), "")
	want(t, "its replacement", put(t, ann, "a", sized(5)), "")
	want(t, "a large one", put(t, ann, "a", sized(7)), fault.TooLarge)
	want(t, "one over the quota", put(t, ann, "new/b", sized(6)), fault.TooLarge)
	want(t, "a broken one", put(t, ann, "a", io.MultiReader(sized(1), iotest.ErrReader(context.Canceled))), fault.Cancelled)
	want(t, "one below a file", put(t, ann, "a/b", sized(1)), fault.Conflict)
	left, _ := filepath.Glob(filepath.Join(store.dir, "*", "*"))
	if files := regularFiles(t, ann); len(left) != 1 || files[0].Size != 5 {
		t.Fatalf("left %v, listed %v", left, files)
	}
	want(t, "another user's", put(t, store.Of("bob"), "b", sized(6)), "")
}

func TestUploadsAtOnceShareTheQuota(t *testing.T) {
	ann := NewStore(t.TempDir(), Limits{MaxSize: 6, Quota: 10}).Of("ann")
	first := ann.Begin()
	want(t, "the first", first.Add(t.Context(), "a", sized(6)), "")
	want(t, "the second", put(t, ann, "b", sized(6)), fault.TooLarge)
	first.Close()
	want(t, "the second, alone", put(t, ann, "b", sized(6)), "")
}

func TestNoNameOrLinkLeadsOutOfTheFolder(t *testing.T) {
	store := NewStore(t.TempDir(), Limits{MaxSize: 6, Quota: 10})
	ann, bob := store.Of("ann"), store.Of("bob")
	want(t, "hers", put(t, ann, "mine", sized(1)), "")
	want(t, "his", put(t, bob, "secret", sized(1)), "")
	for _, name := range []string{"", ".", "..", "../x", "a/../../x", "/x", "a//b", `..\x`, "a\x00", "a\nb", strings.Repeat("x", 256)} {
		want(t, name, put(t, ann, name, sized(1)), fault.BadRequest)
		want(t, name, ann.Delete(t.Context(), name), fault.BadRequest)
	}
	if err := os.Symlink(filepath.Join("..", filepath.Base(bob.dir)), filepath.Join(ann.dir, "out")); err != nil {
		t.Skip(err)
	}
	_, _, err := ann.Open("out/secret")
	want(t, "reading", err, fault.NotFound)
	want(t, "writing", put(t, ann, "out/secret", sized(2)), fault.Conflict)
	want(t, "deleting", ann.Delete(t.Context(), "out/secret"), fault.NotFound)
	hers := regularFiles(t, ann)
	if his := regularFiles(t, bob); len(hers) != 1 || len(his) != 1 || his[0].Size != 1 || ann.NameOf("file://"+his[0].Path) != "" {
		t.Fatalf("she has %v, and he %v", hers, his)
	}
}

package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"mcpbridge/bridge/storage/disk"
	"mcpbridge/bridge/storage/disk/disktest"
	"mcpbridge/bridge/wire/fault"
)

func store(t *testing.T, folder Folder, name string, content io.Reader) ([]File, error) {
	t.Helper()
	upload := folder.Begin()
	defer upload.Close()
	if err := upload.Add(t.Context(), name, content); err != nil {
		return nil, err
	}
	return upload.Commit(t.Context())
}

func TestARefusedOrBrokenUploadChangesNothing(t *testing.T) {
	users, outside := NewStore(t.TempDir(), Limits{MaxSize: 6, Quota: 10}), t.TempDir()
	ann := users.Of("ann")
	stored, err := store(t, ann, "a", strings.NewReader("first"))
	if err != nil || os.Symlink(outside, filepath.Join(filepath.Dir(stored[0].Path), "link")) != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]io.Reader{
		"a": io.MultiReader(strings.NewReader("x"), iotest.ErrReader(errors.New("cut off"))), "large": strings.NewReader("1234567"),
		"over-quota": strings.NewReader("123456"), "../b": strings.NewReader("x"),
		"link/b": strings.NewReader("x"), "a/b": strings.NewReader("x"),
	} {
		if _, err := store(t, ann, name, content); err == nil {
			t.Errorf("%s was stored", name)
		}
	}
	listed := regularFiles(t, ann)
	escaped, _ := os.ReadDir(outside)
	if len(listed) != 1 || listed[0].Size != 5 || len(escaped) != 0 {
		t.Errorf("the folder has %v, and %v got out", listed, escaped)
	}
	if _, _, err := users.Of("bob").Open("a"); !fault.Is(err, fault.NotFound) {
		t.Errorf("another user gets %v", err)
	}
	if _, err := store(t, ann, "a", strings.NewReader("123456")); err != nil {
		t.Errorf("a file that is replaced still counts: %v", err)
	}
}

func TestUploadsLeavePartOfTheDiskFree(t *testing.T) {
	dir := disktest.Mount(t, 20)
	ann := NewStore(dir, Limits{MaxSize: 1 << 30, Quota: 1 << 30}).Of("ann")
	var err error
	for n := 0; err == nil; n++ {
		_, err = store(t, ann, strconv.Itoa(n), strings.NewReader(strings.Repeat("x", 100_000)))
	}
	if free := disk.Free(filepath.Join(dir, "any")); !fault.Is(err, fault.ServerUnavailable) || free < 1<<20 || free > 2<<20 {
		t.Fatalf("uploads ended with %v, and left %d bytes", err, free)
	}
}

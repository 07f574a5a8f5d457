package folders

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestRemoveTakesReadOnlyFoldersAndFollowsNoLink(t *testing.T) {
	outside, top := t.TempDir(), filepath.Join(t.TempDir(), "top")
	inner := filepath.Join(top, "cache", "inner")
	err := errors.Join(
		os.MkdirAll(inner, 0o700), os.WriteFile(filepath.Join(inner, "file"), nil, 0o400),
		os.Symlink(outside, filepath.Join(inner, "link")),
		os.Chmod(outside, 0o500), os.Chmod(inner, 0o500), os.Chmod(filepath.Dir(inner), 0), Remove(top),
	)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(top); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder is still there: %v", err)
	}
	if info, err := os.Stat(outside); err != nil || info.Mode().Perm() != 0o500 {
		t.Errorf("the folder behind the link has changed: %v", err)
	}
}

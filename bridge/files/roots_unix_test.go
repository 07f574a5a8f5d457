//go:build unix

package files

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestOpenBelowDoesNotWaitOnAPipe(t *testing.T) {
	dir := t.TempDir()
	want(t, "the pipe", syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600), "")
	root, err := os.OpenRoot(dir)
	want(t, "the folder", err, "")
	defer closeRoots([]*os.Root{root})
	if _, err := openBelow(root, "pipe"); !isGone(err) {
		t.Errorf("got %v", err)
	}
}

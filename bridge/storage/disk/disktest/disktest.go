// Package disktest gives tests a small file system to fill.
package disktest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Mount returns a folder on a file system of its own. It skips the test where none can be mounted.
func Mount(t *testing.T, mebibytes int) string {
	t.Helper()
	dir := t.TempDir()
	size := fmt.Sprintf("size=%dm", mebibytes)
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", size, "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a tmpfs: %v: %s", err, out)
	}
	t.Cleanup(func() {
		if out, err := exec.Command("umount", "-l", dir).CombinedOutput(); err != nil {
			t.Errorf("cannot unmount %s: %v: %s", dir, err, out)
		}
	})
	return dir
}

// Fill fills a folder from Mount, and goes on taking whatever room comes free, as a runaway tool would. release undoes that.
func Fill(t *testing.T, dir string) (release func()) {
	t.Helper()
	file, err := os.Create(filepath.Join(dir, "filler"))
	if err != nil {
		t.Fatal(err)
	}
	block := make([]byte, 4096)
	for err == nil {
		_, err = file.Write(block)
	}
	stop := make(chan struct{})
	var filling sync.WaitGroup
	filling.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
				_, _ = file.Write(block) // it fails until there is room
			}
		}
	})
	release = sync.OnceFunc(func() {
		close(stop)
		filling.Wait()
		_ = file.Close()
		_ = os.Remove(file.Name())
	})
	t.Cleanup(release)
	return release
}

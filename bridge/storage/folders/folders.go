// Package folders removes folders that servers have written.
package folders

import (
	"io/fs"
	"os"
)

// Remove is os.RemoveAll, also for a tree with read-only folders, which some caches make.
func Remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = os.Chmod(path, 0o700) // the second removal reports what still stands in its way
	if root, err := os.OpenRoot(path); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(path)
}

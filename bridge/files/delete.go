package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/wire/fault"
)

// Delete removes a file or an empty folder, and the folders that it leaves empty. A folder that is too deep to list goes with all in it.
func (f Folder) Delete(ctx context.Context, name string) error {
	// A tool can make names that no upload may have, and they take up room too.
	missing := cmp.Or(checkName(name), notFound(name))
	if !isListable(name) {
		return missing
	}
	unlock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return missing
	}
	defer func() { _ = root.Close() }()
	info, err := root.Lstat(name)
	if err != nil {
		return missing
	}
	removed := usageOf(entry{name, info})
	remove := root.Remove
	if removed.tooDeep > 0 {
		remove = root.RemoveAll
	}
	switch err := remove(name); {
	case errors.Is(err, fs.ErrNotExist):
		return missing
	case errors.Is(err, fs.ErrExist):
		return fault.New(fault.Conflict, "the folder %.200q is not empty: delete what is in it first", name)
	case err != nil:
		return fault.New(fault.Conflict, "%.200q cannot be deleted: %v", name, cmp.Or(errors.Unwrap(err), err))
	}
	removed.entries += removeEmptyParents(root, name)
	f.store.tracker.adjust(f.owner, usage{}, removed)
	return nil
}

// isListable reports whether a name is spelled as a list would give it. The gates would not know another spelling for the same file.
func isListable(name string) bool {
	isPlain := filepath.IsLocal(name) && name != "." && path.Clean(name) == name && filepath.ToSlash(name) == name
	return isPlain && !isTooDeep(path.Dir(name))
}

func removeEmptyParents(root *os.Root, name string) (removed int64) {
	parents := openParents(root, name)
	defer closeRoots(parents)
	parts := strings.Split(name, "/")
	above := append([]*os.Root{root}, parents...)
	for depth := range slices.Backward(parents) {
		info, err := above[depth].Lstat(parts[depth])
		if err != nil || !info.IsDir() {
			break
		}
		_ = parents[depth].Close() // Windows keeps a folder that is open
		if above[depth].Remove(parts[depth]) != nil {
			break
		}
		removed++
	}
	return removed
}

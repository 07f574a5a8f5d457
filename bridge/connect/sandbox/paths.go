package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is the kernel's own limit on the links in one path.
const maxLinks = 40

// follow resolves an absolute path, which need not exist, and lists the links on the way.
func follow(path string) (target string, links []string) {
	target, rest := split(path)
	for len(rest) > 0 {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		to, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			target = next
			continue
		}
		root, names := split(to)
		links, rest = append(links, next), append(names, rest...)
		if filepath.IsAbs(to) {
			target = root
		}
	}
	return target, links
}

func split(path string) (root string, names []string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.Split(filepath.ToSlash(path[len(volume):]), "/")
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// holds reports whether path is folder or lies below it. Both are resolved, and neither need exist.
func holds(folder, path string) bool {
	// Names alone would miss a file system that ignores case.
	info, err := os.Lstat(folder)
	for ; path != folder; path = filepath.Dir(path) {
		if above, failed := os.Lstat(path); err == nil && failed == nil && os.SameFile(info, above) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// anyHeld reports whether one of folders holds one of paths.
func anyHeld(folders []string, paths ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return holds(folder, path) })
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

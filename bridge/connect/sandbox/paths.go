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

// location is a resolved path, which need not exist, with what the file system said of it and of each folder above it.
// Names alone would miss a file system that ignores case.
type location struct {
	path string
	// info is nil if it does not exist.
	info      os.FileInfo
	ancestors []os.FileInfo
}

func locate(path string) location {
	l := location{path: path}
	l.info, _ = os.Lstat(path)
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		if info, err := os.Lstat(path); err == nil {
			l.ancestors = append(l.ancestors, info)
		}
	}
	return l
}

// holds reports whether other is l or lies below it.
func (l location) holds(other location) bool {
	const separator = string(filepath.Separator)
	if other.path == l.path || strings.HasPrefix(other.path, strings.TrimSuffix(l.path, separator)+separator) {
		return true
	}
	isSame := func(info os.FileInfo) bool { return os.SameFile(l.info, info) }
	return isSame(other.info) || slices.ContainsFunc(other.ancestors, isSame)
}

// holds reports whether path is folder or lies below it. Both are resolved.
func holds(folder, path string) bool { return locate(folder).holds(locate(path)) }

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

func holdsHome(path string) bool {
	home, _ := follow(os.Getenv("HOME"))
	return filepath.Dir(path) == "/home" || anyHeld([]string{path}, "/home", "/root", home)
}

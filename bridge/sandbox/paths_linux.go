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
	target = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		to, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			target = next
			continue
		}
		links, rest = append(links, next), append(strings.Split(to, "/"), rest...)
		if filepath.IsAbs(to) {
			target = "/"
		}
	}
	return target, links
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// holds reports whether path is folder or lies below it.
func holds(folder, path string) bool {
	return folder == path || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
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

package wasm

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

// mounts are the folders that one guest is granted.
type mounts []*mount

func openMounts(spec Spec) (mounts, error) {
	var all mounts
	open := new(int)
	for _, dir := range slices.Concat(spec.Read, spec.Write) {
		if slices.ContainsFunc(all, func(m *mount) bool { return m.root.Name() == dir }) {
			continue
		}
		root, err := openGrant(dir, spec.Private)
		if err != nil {
			all.close()
			return nil, err
		}
		all = append(all, &mount{root: root, writable: slices.Contains(spec.Write, dir), open: open})
	}
	return all, nil
}

func openGrant(dir string, private []string) (*os.Root, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("sandbox grants %s, which is not a folder: create it, or correct the path; a module cannot be granted a single file", dir)
	}
	for _, path := range private {
		if path != "" && (holds(dir, path) || holds(path, dir)) {
			return nil, fmt.Errorf("sandbox grants %s, which would expose the bridge's own %s: grant a folder apart from it", dir, path)
		}
	}
	return os.OpenRoot(dir)
}

// holds reports whether dir is path or lies above it, as written or as symlinks lead. path need not exist yet.
func holds(dir, path string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	return anyAncestor(path, func(written string) bool {
		resolved, err := filepath.EvalSymlinks(written)
		return err == nil && anyAncestor(resolved, func(above string) bool { return sameFile(info, above) })
	})
}

func sameFile(info fs.FileInfo, path string) bool {
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}

func anyAncestor(path string, matches func(string) bool) bool {
	for ; !matches(path); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// config shows each folder at the path that it has on the host.
func (all mounts) config() wazero.FSConfig {
	settings := wazero.NewFSConfig()
	for _, m := range all {
		dir := m.root.Name()
		settings = settings.(sysfs.FSConfig).WithSysFSMount(m, filepath.ToSlash(dir[len(filepath.VolumeName(dir)):]))
	}
	return settings
}

func (all mounts) close() {
	for _, m := range all {
		_ = m.root.Close()
	}
}

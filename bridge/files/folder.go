// Package files lets users put files into their own folder and take them out. Their servers write to it too, so nothing in it is trusted.
package files

import (
	"errors"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

const (
	maxEntries    = 100_000
	maxNameLength = 1024
	maxNamePart   = 255
)

// Limits bound one file, and all of one folder.
type Limits struct{ MaxSize, Quota config.Size }

// Store holds the users' folders. It is safe for concurrent use.
type Store struct {
	dir    string
	limits Limits

	// staged counts the bytes of each owner's unfinished uploads.
	staged *share.Pool
	// commits lets one upload at a time check a folder's quota and enter it.
	commits share.FairSemaphore
}

// NewStore touches no disk.
func NewStore(usersDir string, limits Limits) *Store {
	return &Store{dir: usersDir, limits: limits, staged: share.NewPool(int64(math.MaxInt64))}
}

// Folder is one user's. No name and no link leads out of it.
type Folder struct {
	store *Store
	dir   string
	// workDirs are the paths in it where servers start.
	workDirs []string
}

// Of returns an owner's folder.
func (s *Store) Of(owner string) Folder { return Folder{store: s, dir: config.UserDir(s.dir, owner)} }

// File describes a stored file.
type File struct {
	// Name is relative to the folder, with slashes. Path is absolute.
	Name, Path string
	Size       int64
	Modified   time.Time
}

func (f Folder) describe(name string, info fs.FileInfo) File {
	return File{Name: name, Path: filepath.Join(f.dir, filepath.FromSlash(name)), Size: info.Size(), Modified: info.ModTime()}
}

// NameOf returns the name of the file that a file: URI points at, or "" if that lies elsewhere.
func (f Folder) NameOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		return ""
	}
	name, inside := strings.CutPrefix(path.Clean(parsed.Path), path.Join("/", filepath.ToSlash(f.dir))+"/")
	if !inside {
		return ""
	}
	return name
}

func checkName(name string) error {
	_, err := filepath.Localize(name)
	tooLong := len(name) > maxNameLength || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return len(part) > maxNamePart
	})
	if err != nil || name == "." || tooLong || strings.ContainsRune(name, '\\') || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.BadRequest, "%.100q is not a file's name: give a path such as reports/may.pdf, "+
			"of up to %d bytes and %d in each part, with no '..', backslash or control character", name, maxNameLength, maxNamePart)
	}
	return nil
}

func notFound(name string) error {
	return fault.New(fault.NotFound, "your folder has no file %.200q: GET /files lists them", name)
}

// Open returns a regular file, for its caller to close.
func (f Folder) Open(name string) (*os.File, File, error) {
	if err := checkName(name); err != nil {
		return nil, File{}, err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, File{}, notFound(name)
	}
	defer func() { _ = root.Close() }()
	opened, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would otherwise wait for a writer
	if err != nil {
		return nil, File{}, notFound(name)
	}
	info, err := opened.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = opened.Close()
		return nil, File{}, notFound(name)
	}
	return opened, f.describe(name, info), nil
}

// Delete removes a file, and the folders that it leaves empty.
func (f Folder) Delete(name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return notFound(name)
	}
	defer func() { _ = root.Close() }()
	if root.Remove(name) != nil {
		return notFound(name)
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if info, err := root.Lstat(parent); err != nil || !info.IsDir() || root.Remove(parent) != nil {
			break
		}
	}
	return nil
}

// List returns the regular files, in the order of their names.
func (f Folder) List() (all []File, _ error) {
	root, err := os.OpenRoot(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	entries := 0
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, unreadable error) error {
		entries++
		if entries > maxEntries {
			return fault.New(fault.TooLarge, "your folder has over %d files and folders: delete some", maxEntries)
		}
		if unreadable == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil { // otherwise it has just gone
				all = append(all, f.describe(name, info))
			}
		}
		return nil
	})
	return all, err
}

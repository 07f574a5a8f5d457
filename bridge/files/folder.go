// Package files lets users put files into their own folder and take them out. Their servers write to it too, so nothing in it is trusted.
package files

import (
	"context"
	"io/fs"
	"iter"
	"math"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
	"unicode"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/files/changes"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

const (
	maxEntries    = 100_000
	maxNameLength = 1024
	maxNamePart   = 255
	// maxLists is how many lists of one folder are sent at once. Others wait.
	maxLists = 4
	// budgetPerStagedFile turns the memory budget into a number of unfinished files, each of which holds a call open.
	budgetPerStagedFile = 4 << 10
)

// Limits bound one file, and all of one folder.
type Limits struct{ MaxSize, Quota config.Size }

// Store holds the users' folders. It is safe for concurrent use.
type Store struct {
	dir    string
	limits Limits

	bounds  bounds
	tracker *tracker
	watcher *changes.Watcher

	// stagedBytes and stagedFiles count each owner's unfinished uploads, and names the bytes that their walks hold.
	stagedBytes, stagedFiles, names *share.Pool
	writes, lists, walks            share.FairSemaphore
	lastSweep                       atomic.Pointer[time.Time]
}

// NewStore touches no disk. Close must follow.
func NewStore(usersDir string, limits Limits) *Store {
	s := &Store{
		dir: usersDir, limits: limits, bounds: bounds{int64(limits.Quota), maxEntries},
		stagedBytes: share.NewPool(int64(math.MaxInt64)), stagedFiles: share.NewPool(config.Budget() / budgetPerStagedFile),
		names: share.NewPool(config.Budget()), watcher: changes.NewWatcher(),
	}
	s.tracker = newTracker(s.bounds, s.measureAll)
	return s
}

// Folder is one user's. No name and no link leads out of it.
type Folder struct {
	store      *Store
	owner, dir string
	// claimant is who its uploads and walks count against. It is named after the owner.
	claimant share.Claimant
	// workDirs are the paths in it where servers start.
	workDirs []string
}

// Of returns an owner's folder.
func (s *Store) Of(owner string) Folder {
	return Folder{store: s, owner: owner, dir: config.UserDir(s.dir, owner), claimant: share.Claimant{Name: owner}}
}

// CountedAs returns the folder with a caller's group and standing, so that one key's many users cannot take all of a pool.
func (f Folder) CountedAs(caller share.Claimant) Folder {
	f.claimant = caller
	f.claimant.Name = f.owner
	return f
}

// File describes a stored file.
type File struct {
	// Name is relative to the folder, with slashes. Path is absolute.
	Name, Path string
	Size       int64
	Modified   time.Time
	Mode       fs.FileMode
}

func (f Folder) describe(name string, info fs.FileInfo) File {
	size := usageOf(entry{name, info}).bytes
	return File{Name: name, Path: filepath.Join(f.dir, filepath.FromSlash(name)), Size: size, Modified: info.ModTime(), Mode: info.Mode()}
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

// List gives the entries that a query selects, files or not, in the order of their names. An error is the last that it gives.
func (f Folder) List(ctx context.Context, query Query) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		release, err := f.store.lists.Acquire(ctx, share.Resource{Name: f.dir, Limit: maxLists}, "")
		if err == nil {
			defer release()
			err = f.walk(ctx, f.dir, query, func(found entry) bool { return yield(f.describe(found.name, found.info), nil) })
		}
		if err != nil {
			yield(File{}, err)
		}
	}
}

package files

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"mcpbridge/bridge/files/changes"
)

const (
	// MaxWritten bounds the files that an Observation gives.
	MaxWritten = 100
	// clockLag is how far the times that a file system writes can be behind the clock.
	clockLag = 20 * time.Millisecond
)

// Observation finds the files that appear or change in a folder for a while. It leaves out uploads, and hidden folders such as .git.
type Observation struct {
	folder Folder
	span   *changes.Span
	began  time.Time
}

// Observe begins an observation, which End must end.
func (f Folder) Observe() *Observation {
	return &Observation{folder: f, began: time.Now(), span: f.store.watcher.Begin(f.dir)}
}

// End returns the files in the order of their names. hasMore says that some are left out, since they are too many or cannot be read.
func (o *Observation) End(ctx context.Context) (written []File, hasMore bool) {
	seen := o.folder.store.watcher.End(o.span)
	if len(seen.Files) == 0 && len(seen.NewDirs) == 0 && !seen.Incomplete {
		return nil, false
	}
	found := &writtenFiles{folder: o.folder, uploads: seen.Uploads, byName: map[string]File{}}
	found.addNamed(slices.Sorted(maps.Keys(seen.Files)))
	for _, dir := range slices.Sorted(maps.Keys(seen.NewDirs)) {
		found.addBelow(ctx, dir+"/", time.Time{})
	}
	if seen.Incomplete {
		found.addBelow(ctx, "", o.began.Add(-clockLag))
	}
	for _, name := range slices.Sorted(maps.Keys(found.byName)) {
		written = append(written, found.byName[name])
	}
	return written, found.hasMore
}

// writtenFiles collects an observation's files.
type writtenFiles struct {
	folder  Folder
	uploads map[string]time.Time
	byName  map[string]File
	hasMore bool
}

func (w *writtenFiles) addNamed(names []string) {
	root, err := os.OpenRoot(w.folder.dir)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	for _, name := range names {
		if info, err := root.Lstat(name); err == nil {
			w.add(entry{name, info})
		}
	}
}

func (w *writtenFiles) addBelow(ctx context.Context, prefix string, since time.Time) {
	if w.hasMore {
		return
	}
	err := w.folder.walk(ctx, w.folder.dir, Query{Prefix: prefix}, func(found entry) bool {
		if !changedAt(found.info).Before(since) {
			w.add(found)
		}
		return !w.hasMore
	})
	if err != nil {
		w.hasMore = true
	}
}

func (w *writtenFiles) add(found entry) {
	_, isKnown := w.byName[found.name]
	isUpload := w.uploads[found.name].Equal(found.info.ModTime())
	switch {
	case isKnown, isUpload, !found.info.Mode().IsRegular(), changes.IsInHiddenDir(found.name), isArrival(found.name):
	case len(w.byName) == MaxWritten:
		w.hasMore = true
	default:
		w.byName[found.name] = w.folder.describe(found.name, found.info)
	}
}

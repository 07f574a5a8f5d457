package changes

import (
	"maps"
	"path"
	"strings"
	"sync"
	"time"
)

// The system's watches are shared with the user's other programs.
const (
	maxWatchesPerFolder = 2048
	maxWatches          = 16384
)

// Watcher keeps a watch on each directory of the folders that have lately had a span. It is safe for concurrent use.
// It reads the system's events only as a span begins or ends, so it needs no goroutine.
type Watcher struct {
	mu      sync.Mutex
	source  source
	folders map[string]*folder
	watches map[int32]watch
}

// folder is one watched tree.
type folder struct {
	dir     string
	spans   map[*Span]bool
	watches map[int32]bool
	// unwatched are the directories that have no watch yet, each with the number of times that it has appeared. "." is the top.
	unwatched map[string]int
	lastUsed  time.Time
}

type watch struct {
	folder *folder
	name   string
}

// event is one that a source reports.
type event struct {
	watch int32
	name  string
	isDir bool
	// isRemoved says that the watch has ended, and isOverflow that events of any watch were lost.
	isRemoved, isOverflow bool
}

// NewWatcher makes no system call. Close must follow.
func NewWatcher() *Watcher {
	return &Watcher{folders: map[string]*folder{}, watches: map[int32]watch{}}
}

// Begin starts a span, which End must end.
func (w *Watcher) Begin(dir string) *Span {
	span, watched, unwatched := w.register(dir)
	for name, appearances := range unwatched {
		// The lock is not held, since a directory may be large.
		err := eachDir(dir, name, func(name string, descriptor int) error { return w.add(watched, name, descriptor) })
		w.settle(span, name, appearances, err)
	}
	return span
}

func (w *Watcher) register(dir string) (_ *Span, _ *folder, unwatched map[string]int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.source.read(w.dispatch)
	watched := w.folders[dir]
	if watched == nil {
		watched = &folder{dir: dir, spans: map[*Span]bool{}, watches: map[int32]bool{}, unwatched: map[string]int{".": 1}}
		w.folders[dir] = watched
	}
	span := &Span{dir: dir}
	watched.spans[span] = true
	watched.lastUsed = time.Now()
	if len(watched.unwatched) == 0 {
		return span, watched, nil
	}
	return span, watched, maps.Clone(watched.unwatched)
}

func (w *Watcher) add(watched *folder, name string, descriptor int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.watches) >= maxWatches {
		w.evict()
	}
	if len(w.watches) >= maxWatches || len(watched.watches) >= maxWatchesPerFolder {
		return errNoWatch
	}
	id, err := w.source.add(descriptor)
	if err != nil {
		return err
	}
	if before, moved := w.watches[id]; moved {
		delete(before.folder.watches, id)
	}
	w.watches[id] = watch{watched, name}
	watched.watches[id] = true
	return nil
}

// settle notes how the watching of a directory went.
func (w *Watcher) settle(span *Span, name string, appearances int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	unwatched := w.folders[span.dir].unwatched
	if err != nil {
		span.changes.Incomplete = true
	} else if unwatched[name] == appearances {
		delete(unwatched, name)
	}
}

// evict drops the least recently used folder that has no span.
func (w *Watcher) evict() {
	var oldest *folder
	for _, watched := range w.folders {
		if len(watched.spans) == 0 && (oldest == nil || watched.lastUsed.Before(oldest.lastUsed)) {
			oldest = watched
		}
	}
	if oldest != nil {
		w.drop(oldest)
	}
}

func (w *Watcher) drop(watched *folder) {
	for id := range watched.watches {
		w.source.remove(id)
		delete(w.watches, id)
	}
	delete(w.folders, watched.dir)
}

// End returns what has changed since Begin.
func (w *Watcher) End(span *Span) Changes {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.source.read(w.dispatch)
	watched := w.folders[span.dir]
	delete(watched.spans, span)
	if len(watched.spans) == 0 && len(watched.watches) == 0 {
		w.drop(watched)
	}
	return span.changes
}

// NoteUpload tells a folder's spans of a file that the bridge is about to put there itself.
func (w *Watcher) NoteUpload(dir, name string, modified time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if watched := w.folders[dir]; watched != nil {
		for span := range watched.spans {
			span.changes.addUpload(name, modified)
		}
	}
}

func (w *Watcher) dispatch(e event) {
	if e.isOverflow {
		for _, watched := range w.folders {
			watched.startOver()
		}
		return
	}
	at, isKnown := w.watches[e.watch]
	switch {
	case !isKnown, e.isDir && strings.HasPrefix(e.name, "."):
	case e.isRemoved:
		w.forget(e.watch, at)
	default:
		at.folder.note(path.Join(at.name, e.name), e.isDir)
	}
}

func (w *Watcher) forget(id int32, at watch) {
	delete(w.watches, id)
	delete(at.folder.watches, id)
	if at.name != "." {
		return
	}
	at.folder.startOver()
	if len(at.folder.spans) == 0 {
		w.drop(at.folder)
	}
}

func (f *folder) note(name string, isDir bool) {
	for span := range f.spans {
		span.changes.add(name, isDir)
	}
	if !isDir {
		return
	}
	if len(f.unwatched) >= maxWatchesPerFolder {
		name = "."
	}
	f.unwatched[name]++
}

// startOver is for a folder whose watches may have missed something.
func (f *folder) startOver() {
	f.unwatched["."]++
	for span := range f.spans {
		span.changes.Incomplete = true
	}
}

// Close releases the watches. Later spans are incomplete.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.source.close()
	for _, watched := range w.folders {
		watched.startOver()
	}
}

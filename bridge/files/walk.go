package files

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"mcpbridge/bridge/share"
)

const (
	// A walk enters no folder beyond these, which no uploaded name reaches. They bound its open files and its names.
	maxDepth      = 512
	maxPathLength = 4096

	// A turn ends after this many entries, or bytes of their names.
	entriesPerTurn   = 1024
	nameBytesPerTurn = 128 << 10

	namesPerRead = 256
	// minBatch is the bytes of a folder's names that a walk may hold when the budget is used up.
	minBatch = 16 << 10
	// nameOverhead is a string's header, with room for its slice to grow.
	nameOverhead = 24
)

// Query selects a folder's entries.
type Query struct {
	// Prefix is how their names start. After is a name that they follow, which need not exist.
	Prefix, After string
}

// entry is anything that a folder holds.
type entry struct {
	name string
	info fs.FileInfo
}

func isTooDeep(dir string) bool {
	return len(dir) > maxPathLength || strings.Count(dir, "/") >= maxDepth
}

// walk visits what is below dir in the order of the names, each folder before its content. It follows no link.
// Users take turns, and visit runs outside a turn with nothing open, so a slow reader holds up nobody.
func (f Folder) walk(ctx context.Context, dir string, query Query, visit func(entry) bool) error {
	top := &level{prefix: strings.Split(query.Prefix, "/"), after: strings.Split(query.After, "/"), hasMore: true}
	w := &walker{dir: dir, levels: []*level{top}, claim: f.store.names.Claim(f.claimant)}
	defer w.claim.Release()
	for len(w.levels) > 0 {
		entries, err := f.takeTurn(ctx, w)
		if err != nil {
			return err
		}
		for _, found := range entries {
			if !visit(found) {
				return nil
			}
		}
	}
	return nil
}

func (f Folder) takeTurn(ctx context.Context, w *walker) ([]entry, error) {
	releaseOwn, err := f.store.walks.Acquire(ctx, share.Resource{Name: f.dir, Limit: 1}, "")
	if err != nil {
		return nil, err
	}
	defer releaseOwn()
	release, err := f.store.walks.Acquire(ctx, share.Resource{Limit: max(2, runtime.GOMAXPROCS(0)/2)}, f.owner)
	if err != nil {
		return nil, err
	}
	defer release()
	defer w.closeAll()
	return w.advance(ctx)
}

// walker opens each folder from its parent, since opening by path costs a system call for every folder above.
type walker struct {
	dir    string
	levels []*level
	// roots are the first levels, as far as they are open.
	roots []*os.Root
	// claim covers held, the bytes of all levels' batches.
	claim share.Claim
	held  int64
}

// level is a folder that a walk is in.
type level struct {
	// name is the folder's own. path leads to it from the top, and ends in a slash.
	name, path string
	// prefix and after are the parts of the query from this depth on. They are empty where it excludes nothing.
	prefix, after []string
	// batch is the next names in order, and last is the one before them. With hasMore, the folder must be read for further ones.
	batch     []string
	batchSize int64
	last      string
	hasMore   bool
}

func (w *walker) advance(ctx context.Context) (entries []entry, _ error) {
	nameBytes := 0
	for steps := 0; steps < entriesPerTurn && nameBytes < nameBytesPerTurn && len(w.levels) > 0; steps++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		found, err := w.step(ctx)
		switch {
		case isGone(err):
			w.leave()
		case err != nil:
			return nil, cannotRead(err)
		case found.info != nil:
			entries = append(entries, found)
			nameBytes += len(found.name)
		}
	}
	return entries, nil
}

// step reads a batch, takes one name from it, or leaves the folder. Its entry is zero if there is none to visit.
func (w *walker) step(ctx context.Context) (entry, error) {
	at := w.levels[len(w.levels)-1]
	if len(at.batch) == 0 && !at.hasMore {
		w.leave()
		return entry{}, nil
	}
	root, err := w.open()
	if err != nil {
		return entry{}, err
	}
	if len(at.batch) == 0 {
		return entry{}, w.read(ctx, root, at)
	}
	at.last, at.batch = at.batch[0], at.batch[1:]
	info, err := root.Lstat(at.last)
	if isGone(err) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	found := entry{at.path + at.last, info}
	wasSeen := len(at.after) > 0 && at.after[0] == at.last
	if info.IsDir() && !isTooDeep(found.name) {
		below := &level{name: at.last, path: found.name + "/", prefix: at.prefix[min(1, len(at.prefix)):], hasMore: true}
		if wasSeen {
			below.after = at.after[1:]
		}
		w.levels = append(w.levels, below)
	}
	if wasSeen || len(at.prefix) > 1 {
		return entry{}, nil
	}
	return found, nil
}

// open returns the innermost folder.
func (w *walker) open() (*os.Root, error) {
	for len(w.roots) < len(w.levels) {
		var root *os.Root
		var err error
		if depth := len(w.roots); depth == 0 {
			root, err = os.OpenRoot(w.dir)
		} else {
			root, err = openBelow(w.roots[depth-1], w.levels[depth].name)
		}
		if err != nil {
			return nil, err
		}
		w.roots = append(w.roots, root)
	}
	return w.roots[len(w.roots)-1], nil
}

// read takes as many of a folder's next names as the budget allows, which is all of them unless the folder is huge.
func (w *walker) read(ctx context.Context, root *os.Root, at *level) error {
	at.hasMore = false
	if len(at.prefix) > 1 {
		if name := at.prefix[0]; name != "." && fs.ValidPath(name) && at.follows(name) {
			at.batch = []string{name}
		}
		return nil
	}
	w.held -= at.batchSize
	at.batch, at.batchSize = nil, 0
	var ceiling string // it and the names above it wait for the next batch
	err := readNames(ctx, root, func(names []string) {
		for _, name := range names {
			if at.follows(name) && at.matches(name) && (ceiling == "" || name < ceiling) {
				at.batch = append(at.batch, name)
				at.batchSize += sizeOf(name)
			}
		}
		// Asking for double leaves room for the folders below.
		for at.batchSize > minBatch && !w.claim.Resize(w.held+2*at.batchSize) {
			ceiling = at.shrink()
		}
	})
	slices.Sort(at.batch)
	w.held += at.batchSize
	w.claim.Force(w.held)
	return err
}

func (l *level) follows(name string) bool {
	return name > l.last && (len(l.after) == 0 || name >= l.after[0])
}

func (l *level) matches(name string) bool {
	return len(l.prefix) == 0 || strings.HasPrefix(name, l.prefix[0])
}

// shrink drops the last quarter of the batch, and returns the first name that it has dropped.
func (l *level) shrink() (ceiling string) {
	slices.Sort(l.batch)
	keep := len(l.batch) * 3 / 4
	ceiling = l.batch[keep]
	for _, name := range l.batch[keep:] {
		l.batchSize -= sizeOf(name)
	}
	l.batch = slices.Delete(l.batch, keep, len(l.batch))
	l.hasMore = true
	return ceiling
}

func sizeOf(name string) int64 { return int64(len(name) + nameOverhead) }

func (w *walker) leave() {
	last := len(w.levels) - 1
	w.held -= w.levels[last].batchSize
	w.levels = slices.Delete(w.levels, last, last+1)
	if len(w.roots) > last {
		closeRoots(w.roots[last:])
		w.roots = w.roots[:last]
	}
}

func (w *walker) closeAll() {
	closeRoots(w.roots)
	w.roots = nil
}

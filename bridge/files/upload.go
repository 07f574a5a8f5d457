package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/share"
	"mcpbridge/bridge/storage/disk"
	"mcpbridge/bridge/wire/fault"
)

const (
	maxPerUpload = 1000
	// arrivalPrefix starts the name that a file has between the two steps of enter.
	arrivalPrefix = ".upload-"
)

// Upload is files on their way into a folder. None arrives before Commit, and Close must follow in any case.
type Upload struct {
	folder Folder
	staged []stagedFile
	// size is that of the staged files, and replaced is what the folder has under their names.
	size     int64
	replaced usage
	// bytes and files make it count for the owner's other uploads.
	bytes, files share.Claim
}

type stagedFile struct{ name, path string }

// Begin starts an upload. It touches no disk before the first file.
func (f Folder) Begin() *Upload {
	return &Upload{folder: f, bytes: f.store.stagedBytes.Claim(f.claimant), files: f.store.stagedFiles.Claim(f.claimant)}
}

// prepare makes the folders, and measures the user's unless that has been done lately.
func (f Folder) prepare(ctx context.Context) error {
	if err := cmp.Or(os.MkdirAll(f.store.stagingDir(), 0o700), os.MkdirAll(f.dir, 0o700)); err != nil {
		return cannotWrite(err)
	}
	f.store.sweepStaging(ctx)
	return f.refresh(ctx, ttlPerEntry)
}

// usageAt is what a file of this name would replace.
func (f Folder) usageAt(name string) usage {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return usage{}
	}
	defer func() { _ = root.Close() }()
	info, err := root.Lstat(name)
	if err != nil {
		return usage{}
	}
	return usageOf(entry{name, info})
}

// Add reads one file to its end.
func (u *Upload) Add(ctx context.Context, name string, content io.Reader) error {
	if err := checkName(name); err != nil {
		return err
	}
	if err := u.folder.checkHarmless(name); err != nil {
		return err
	}
	if len(u.staged) == maxPerUpload {
		return fault.New(fault.TooLarge, "one request may bring %d files", maxPerUpload)
	}
	if slices.ContainsFunc(u.staged, func(other stagedFile) bool { return other.name == name }) {
		return fault.New(fault.BadRequest, "two of the files are named %.200q: rename one", name)
	}
	if len(u.staged) == 0 {
		if err := u.folder.prepare(ctx); err != nil {
			return err
		}
	}
	if !u.files.ResizeOrRelease(int64(len(u.staged) + 1)) {
		return fault.New(fault.Overloaded, "too many files are in unfinished uploads: try again when yours have ended")
	}
	u.replaced = u.replaced.plus(u.folder.usageAt(name))
	if err := u.checkRoom(ctx); err != nil {
		return err
	}
	file, err := os.CreateTemp(u.folder.store.stagingDir(), "")
	if err != nil {
		return cannotWrite(err)
	}
	u.staged = append(u.staged, stagedFile{name, file.Name()})
	_, err = io.Copy(&meter{upload: u, file: file, checkRoom: func() error { return u.checkRoom(ctx) }}, content)
	return cmp.Or(err, cannotWrite(file.Sync()), cannotWrite(file.Close()))
}

// checkRoom counts the owner's other unfinished uploads too. It does not refuse on an old measurement, since a tool may have made room.
func (u *Upload) checkRoom(ctx context.Context) error {
	store, claimant := u.folder.store, u.bytes.Claimant()
	staged := usage{bytes: store.stagedBytes.Held(claimant), entries: store.stagedFiles.Held(claimant)}
	if u.folder.checkChange(staged, u.replaced) == nil {
		return nil
	}
	if err := u.folder.refresh(ctx, restPerEntry); err != nil {
		return err
	}
	return u.folder.checkChange(staged, u.replaced)
}

// checkChange refuses what adds to the folder and leaves it over a limit.
func (f Folder) checkChange(added, removed usage) error {
	after := f.store.tracker.standing(f.owner, "").usage.plus(added).minus(removed)
	if added.minus(removed) == (usage{}) || f.store.bounds.allow(after) {
		return nil
	}
	if excess := f.Excess(); excess != nil {
		return excess.Err
	}
	return fault.New(fault.TooLarge, "your folder would be over %s: delete some files", f.store.bounds.passedBy(after))
}

// meter stops a file as soon as it passes a limit.
type meter struct {
	upload    *Upload
	file      *os.File
	checkRoom func() error
	written   int64
}

func (m *meter) Write(chunk []byte) (int, error) {
	u, store := m.upload, m.upload.folder.store
	m.written += int64(len(chunk))
	u.size += int64(len(chunk))
	u.bytes.Force(u.size)
	if m.written > int64(store.limits.MaxSize) {
		return 0, fault.New(fault.TooLarge, "the file is over the limit of %s (files.maxSize)", store.limits.MaxSize)
	}
	if err := m.checkRoom(); err != nil {
		return 0, err
	}
	if !disk.HasRoom(m.file.Name(), len(chunk)) {
		return 0, fault.New(fault.ServerUnavailable, "the bridge's disk is too full to take this file: delete some files")
	}
	n, err := m.file.Write(chunk)
	return n, cannotWrite(err)
}

// Commit moves the files into the folder, each in place of any that has its name.
func (u *Upload) Commit(ctx context.Context) (stored []File, _ error) {
	unlock, err := u.folder.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	root, err := os.OpenRoot(u.folder.dir)
	if err != nil {
		return nil, cannotWrite(err)
	}
	defer func() { _ = root.Close() }()
	added, removed, err := u.plan(root)
	if err != nil {
		return nil, err
	}
	if err := u.folder.checkChange(added, removed); err != nil {
		return nil, err
	}
	// Should a move fail, the folder counts as fuller than it is until its next measurement.
	u.release()
	u.folder.store.tracker.adjust(u.folder.owner, added, removed)
	for _, file := range u.staged {
		if root.MkdirAll(path.Dir(file.name), 0o700) != nil {
			return nil, inTheWay(file.name)
		}
	}
	for _, file := range u.staged {
		info, err := u.enter(root, file)
		if err != nil {
			return nil, inTheWay(file.name)
		}
		stored = append(stored, u.folder.describe(file.name, info))
	}
	return stored, nil
}

// plan finds, before anything has changed, what the upload adds and removes, or what would keep one of its files out.
func (u *Upload) plan(root *os.Root) (added, removed usage, _ error) {
	newFolders := map[string]bool{}
	for _, file := range u.staged {
		info, err := root.Lstat(file.name)
		switch {
		case err == nil && !info.IsDir():
			removed = removed.plus(usageOf(entry{file.name, info}))
		case !errors.Is(err, fs.ErrNotExist):
			return usage{}, usage{}, inTheWay(file.name)
		case int64(len(newFolders)) <= u.folder.store.bounds.entries: // beyond that, it is refused anyway
			addMissingParents(root, file.name, newFolders)
		}
	}
	for _, file := range u.staged {
		if newFolders[file.name] {
			return usage{}, usage{}, inTheWay(file.name)
		}
	}
	return usage{bytes: u.size, entries: int64(len(u.staged) + len(newFolders))}, removed, nil
}

func addMissingParents(root *os.Root, name string, missing map[string]bool) {
	existing := openParents(root, name)
	closeRoots(existing)
	for range strings.Count(name, "/") - len(existing) {
		name = name[:strings.LastIndexByte(name, '/')]
		missing[name] = true
	}
}

// enter moves a file in two steps, since only a move within the root refuses to follow a link out of it.
func (u *Upload) enter(root *os.Root, file stagedFile) (fs.FileInfo, error) {
	if info, err := os.Lstat(file.path); err == nil {
		u.folder.store.watcher.NoteUpload(u.folder.dir, file.name, info.ModTime())
	}
	arrival := arrivalPrefix + rand.Text()
	if err := os.Rename(file.path, filepath.Join(u.folder.dir, arrival)); err != nil {
		return nil, err
	}
	if err := root.Rename(arrival, file.name); err != nil {
		return nil, errors.Join(err, root.Remove(arrival))
	}
	return root.Lstat(file.name)
}

func isArrival(name string) bool { return strings.HasPrefix(name, arrivalPrefix) }

// Close removes what has not been committed.
func (u *Upload) Close() {
	u.release()
	for _, file := range u.staged {
		_ = os.Remove(file.path)
	}
}

func (u *Upload) release() {
	u.bytes.Release()
	u.files.Release()
}

func inTheWay(name string) error {
	return fault.New(fault.Conflict, "%.200q cannot be stored: a folder has that name, or a file or a link is where its folder would be",
		name)
}

// cannotWrite leaves the bridge's own paths out. It is nil for nil.
func cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Internal, "the bridge could not store the file: %v", cmp.Or(errors.Unwrap(err), err))
}

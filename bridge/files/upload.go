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
	"time"

	"mcpbridge/bridge/share"
	"mcpbridge/bridge/storage/disk"
	"mcpbridge/bridge/wire/fault"
)

const (
	// stagingFolder lies beside the users' folders, so that an unfinished upload is in none of them. No user's has this name.
	stagingFolder = ".uploads"
	// abandonedAfter is how long a staged file must have been untouched to count as left by a crash.
	abandonedAfter = time.Hour
	maxPerUpload   = 1000
)

// Upload is files on their way into a folder. None arrives before Commit, and Close must follow in any case.
type Upload struct {
	folder Folder
	// sizes are those that the folder's files had when the upload began, less the ones that it replaces.
	sizes  sizes
	claim  share.Claim
	size   int64
	staged []stagedFile
}

type stagedFile struct{ name, path string }

// sizes holds the size of each file, by name.
type sizes map[string]int64

func (s sizes) total() (total int64) {
	for _, size := range s {
		total += size
	}
	return total
}

func (f Folder) sizes() (sizes, error) {
	files, err := f.List()
	byName := sizes{}
	for _, file := range files {
		byName[file.Name] = file.Size
	}
	return byName, err
}

// Begin starts an upload. It touches no disk before the first file.
func (f Folder) Begin() *Upload {
	return &Upload{folder: f, claim: f.store.staged.Claim(share.Claimant{Name: f.dir})}
}

// prepare makes the folders, and returns the sizes of the files so far.
func (f Folder) prepare() (sizes, error) {
	staging := filepath.Join(f.store.dir, stagingFolder)
	if err := cmp.Or(os.MkdirAll(staging, 0o700), os.MkdirAll(f.dir, 0o700)); err != nil {
		return nil, cannotWrite(err)
	}
	leftOver, _ := os.ReadDir(staging)
	for _, entry := range leftOver {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(staging, entry.Name()))
		}
	}
	return f.sizes()
}

// Add reads one file to its end.
func (u *Upload) Add(name string, content io.Reader) error {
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
	if u.sizes == nil {
		sizes, err := u.folder.prepare()
		if err != nil {
			return err
		}
		u.sizes = sizes
	}
	file, err := os.CreateTemp(filepath.Join(u.folder.store.dir, stagingFolder), "")
	if err != nil {
		return cannotWrite(err)
	}
	u.staged = append(u.staged, stagedFile{name, file.Name()})
	delete(u.sizes, name)
	_, err = io.Copy(&meter{upload: u, file: file, stored: u.sizes.total()}, content)
	return cmp.Or(err, cannotWrite(file.Sync()), cannotWrite(file.Close()))
}

// meter stops a file as soon as it passes a limit, counting the user's other uploads too.
type meter struct {
	upload          *Upload
	file            *os.File
	stored, written int64
}

func (m *meter) Write(chunk []byte) (int, error) {
	u, store := m.upload, m.upload.folder.store
	m.written += int64(len(chunk))
	u.size += int64(len(chunk))
	u.claim.Force(u.size)
	if m.written > int64(store.limits.MaxSize) {
		return 0, fault.New(fault.TooLarge, "the file is over the limit of %s (files.maxSize)", store.limits.MaxSize)
	}
	if err := store.checkQuota(m.stored + store.staged.Held(u.claim.Claimant())); err != nil {
		return 0, err
	}
	if !disk.HasRoom(m.file.Name(), len(chunk)) {
		return 0, fault.New(fault.ServerUnavailable, "the bridge's disk is too full to take this file: delete some files")
	}
	n, err := m.file.Write(chunk)
	return n, cannotWrite(err)
}

func (s *Store) checkQuota(size int64) error {
	if size > int64(s.limits.Quota) {
		return fault.New(fault.TooLarge, "your folder would be over its quota of %s (files.quota): delete some files", s.limits.Quota)
	}
	return nil
}

// Commit moves the files into the folder, each in place of any that has its name.
func (u *Upload) Commit(ctx context.Context) (stored []File, _ error) {
	release, err := u.folder.store.commits.Acquire(ctx, share.Resource{Name: u.folder.dir, Limit: 1}, "")
	if err != nil {
		return nil, err
	}
	defer release()
	defer u.claim.Release()
	root, err := os.OpenRoot(u.folder.dir)
	if err != nil {
		return nil, cannotWrite(err)
	}
	defer func() { _ = root.Close() }()
	if err := u.makeRoom(root); err != nil {
		return nil, err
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

// makeRoom finds, before any file has moved, what would keep one of them out.
func (u *Upload) makeRoom(root *os.Root) error {
	sizes, err := u.folder.sizes()
	for _, file := range u.staged {
		delete(sizes, file.name)
	}
	if err := cmp.Or(err, u.folder.store.checkQuota(sizes.total()+u.size)); err != nil {
		return err
	}
	for _, file := range u.staged {
		if info, _ := root.Lstat(file.name); info != nil && info.IsDir() || root.MkdirAll(path.Dir(file.name), 0o700) != nil {
			return inTheWay(file.name)
		}
	}
	return nil
}

// enter moves a file in two steps, since only a move within the root refuses to follow a link out of it.
func (u *Upload) enter(root *os.Root, file stagedFile) (fs.FileInfo, error) {
	arrival := ".upload-" + rand.Text()
	if err := os.Rename(file.path, filepath.Join(u.folder.dir, arrival)); err != nil {
		return nil, err
	}
	if err := root.Rename(arrival, file.name); err != nil {
		return nil, errors.Join(err, root.Remove(arrival))
	}
	return root.Lstat(file.name)
}

// Close removes what has not been committed.
func (u *Upload) Close() {
	u.claim.Release()
	for _, file := range u.staged {
		_ = os.Remove(file.path)
	}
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

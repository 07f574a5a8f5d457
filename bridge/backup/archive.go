package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"
)

const (
	maxAttempts = 4
	// A file up to this size is read before its header is written, so it may change its length meanwhile.
	maxBuffered = 32 << 20
)

var errShrunk = errors.New("a large file was cut short while it was being read")

// source is a folder that is copied as one.
type source struct {
	dir, as string
	// rename, if set, picks among the folder's own files. It gives their names in the archive, or "".
	rename func(name string) string
	// onlyGrows says that any start of a file is as good as the whole.
	onlyGrows bool
}

// entry is a file as it was at one moment.
type entry struct {
	name, as string
	mode     fs.FileMode
	size     int64
	modified time.Time
}

// archive writes each source as a gzip member of its own, so that one can be taken back and written again.
type archive struct {
	ctx   context.Context
	file  *os.File
	notes []string
}

func createArchive(ctx context.Context, name string) (*archive, error) {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	a := &archive{ctx: ctx, file: file}
	err = a.member(func(out *tar.Writer) error {
		return out.WriteHeader(&tar.Header{Name: marker, Mode: 0o600, ModTime: time.Now()})
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return a, nil
}

func (a *archive) close() error {
	compressed := gzip.NewWriter(a.file)
	return errors.Join(tar.NewWriter(compressed).Close(), compressed.Close(), a.file.Sync(), a.file.Close())
}

func (a *archive) member(write func(*tar.Writer) error) error {
	compressed, _ := gzip.NewWriterLevel(a.file, gzip.BestSpeed) // the level is valid
	out := tar.NewWriter(compressed)
	if err := write(out); err != nil {
		return err
	}
	return errors.Join(out.Flush(), compressed.Close())
}

// add copies a source again if it has changed meanwhile.
func (a *archive) add(from source) error {
	// A tool can put a link in a file's place at any time, and os.Root keeps that from leading out of its folder.
	root, err := os.OpenRoot(from.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	start, err := a.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	notesBefore := len(a.notes)
	for attempt := 1; ; attempt++ {
		isSettled, err := a.try(root, from)
		if isSettled || err != nil && (attempt == maxAttempts || !errors.Is(err, errShrunk)) {
			return err
		}
		if attempt == maxAttempts {
			a.notes = append(a.notes, from.dir+" kept changing, so its files were copied at different moments")
			return nil
		}
		a.notes = a.notes[:notesBefore]
		_, err = a.file.Seek(start, io.SeekStart)
		if err := errors.Join(err, a.file.Truncate(start)); err != nil {
			return err
		}
	}
}

func (a *archive) try(root *os.Root, from source) (isSettled bool, _ error) {
	before, unreadable := list(root, from)
	for _, name := range unreadable {
		a.leaveOut(root, name)
	}
	err := a.member(func(out *tar.Writer) error {
		for _, each := range before {
			if err := errors.Join(a.ctx.Err(), a.copy(out, root, each)); err != nil {
				return err
			}
		}
		return nil
	})
	after, _ := list(root, from)
	isSame := func(a, b entry) bool {
		return a.name == b.name && (from.onlyGrows || a.size == b.size && a.modified.Equal(b.modified))
	}
	return err == nil && slices.EqualFunc(before, after, isSame), err
}

func (a *archive) leaveOut(root *os.Root, name string) {
	a.notes = append(a.notes, fmt.Sprintf("%q in %s may not be read, and is left out", name, root.Name()))
}

func list(root *os.Root, from source) (entries []entry, unreadable []string) {
	_ = fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error { // it passes no error on
		var info fs.FileInfo
		if err == nil {
			info, err = found.Info()
		}
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				unreadable = append(unreadable, name)
			}
			return nil
		}
		as := path.Join(from.as, name)
		if from.rename != nil {
			if info.IsDir() && name != "." {
				return fs.SkipDir
			}
			renamed := from.rename(name)
			if renamed == "" {
				return nil
			}
			as = path.Join(from.as, renamed)
		}
		entries = append(entries, entry{name, as, info.Mode(), info.Size(), info.ModTime()})
		return nil
	})
	return entries, unreadable
}

// copy passes over a socket or a pipe, and over a file that has gone.
func (a *archive) copy(out *tar.Writer, root *os.Root, e entry) (err error) {
	header := &tar.Header{Name: e.as, Mode: int64(e.mode.Perm()), ModTime: e.modified, Format: tar.FormatPAX}
	switch e.mode.Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		return out.WriteHeader(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = root.Readlink(e.name)
		if err != nil {
			return nil
		}
		return out.WriteHeader(header)
	case 0:
		file, err := root.OpenFile(e.name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe by now
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				a.leaveOut(root, e.name)
			}
			return nil
		}
		defer func() { _ = file.Close() }()
		return copyFile(out, header, file)
	}
	return nil
}

func copyFile(out *tar.Writer, header *tar.Header, file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	var content []byte
	header.Size = info.Size()
	if info.Size() <= maxBuffered {
		content, err = io.ReadAll(io.LimitReader(file, info.Size()))
		header.Size = int64(len(content))
	}
	if err := errors.Join(err, out.WriteHeader(header)); err != nil {
		return err
	}
	if content != nil {
		_, err = out.Write(content)
		return err
	}
	_, err = io.CopyN(out, file, header.Size)
	if errors.Is(err, io.EOF) {
		return errShrunk
	}
	return err
}

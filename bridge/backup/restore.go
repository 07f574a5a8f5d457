package backup

import (
	"archive/tar"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/storage/folders"
	"mcpbridge/bridge/storage/sqlite"
)

var errDamaged = errors.New("it is damaged, or has been cut short")

// Restore brings a backup into places that hold no state yet. It overwrites nothing, and a damaged file changes nothing.
func Restore(ctx context.Context, file string, to Places) (notes []string, err error) {
	if err := checkEmpty(to); err != nil {
		return nil, err
	}
	if _, err := os.Stat(file); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", file, errors.Unwrap(err))
	}
	made := append(missingFolders(to.UsersDir), missingFolders(to.StateDir)...)
	defer func() {
		if err != nil {
			for _, dir := range made {
				_ = os.Remove(dir) // only an empty one goes
			}
		}
	}()
	// Each part is unpacked on its own volume, from where it can be moved into place at once.
	staged := map[string]string{}
	for part, dir := range map[string]string{statePart: to.StateDir, usersPart: to.UsersDir} {
		staged[part], err = stageIn(dir)
		if err != nil {
			return nil, err
		}
		defer func() { _ = folders.Remove(staged[part]) }()
	}
	staged[ledgerPart], staged[pinsPart] = staged[statePart], staged[statePart]
	if err := unpack(ctx, file, staged); err != nil {
		if isDamage(err) {
			err = errDamaged
		}
		return nil, fmt.Errorf("%s cannot be restored, and nothing was changed: %w", file, err)
	}
	for part, wanted := range map[string]string{ledgerPart: to.Ledger, pinsPart: to.Pins} {
		unpacked := filepath.Join(staged[part], part)
		obstacle := placeFiles(unpacked, part, wanted)
		if obstacle == nil {
			continue
		}
		kept := filepath.Join(to.StateDir, "restored-"+part)
		if err := os.Rename(unpacked, kept); err != nil {
			return nil, err
		}
		notes = append(notes, fmt.Sprintf("%v, so the backup's copy of the %s is in %s", obstacle, part, kept))
	}
	if err := moveAll(filepath.Join(staged[usersPart], usersPart), to.UsersDir); err != nil {
		return nil, err
	}
	return notes, moveAll(filepath.Join(staged[statePart], statePart), to.StateDir)
}

func checkEmpty(to Places) error {
	inState, err := os.ReadDir(to.StateDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be the state folder: %w", to.StateDir, errors.Unwrap(err))
	}
	// SQLite would replay the log of a database that was removed onto the restored one.
	log := slices.IndexFunc(inState, func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), ".db-wal") })
	entries, _ := os.ReadDir(to.UsersDir) // it need not exist
	hasUsers := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" })
	switch {
	case sqlite.IsIn(to.StateDir):
		return fmt.Errorf("%s holds a bridge's state already: name a new folder with --state-dir, or move this one away", to.StateDir)
	case log >= 0:
		return fmt.Errorf("%s still holds %s, of an earlier database: name a new folder with --state-dir, or move this one away",
			to.StateDir, inState[log].Name())
	case hasUsers:
		return fmt.Errorf("%s holds users' folders already: set usersDir to a new folder, or move this one away", to.UsersDir)
	}
	return nil
}

// missingFolders are those that have to be made for dir, the deepest first.
func missingFolders(dir string) []string {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return nil
	}
	return append([]string{dir}, missingFolders(filepath.Dir(dir))...)
}

// isDamage tells a fault of the backup's bytes from one of the disk that it is unpacked onto.
func isDamage(err error) bool {
	var corrupt flate.CorruptInputError
	return errors.As(err, &corrupt) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) ||
		errors.Is(err, gzip.ErrHeader) || errors.Is(err, tar.ErrHeader)
}

func stageIn(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(dir, ".restore-")
}

// unpack puts each entry below the staging folder of its part.
func unpack(ctx context.Context, file string, staged map[string]string) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	notOurs := errors.New("it was not made by `bridge backup`, is damaged, or is from a newer bridge")
	plain, err := gzip.NewReader(in)
	if err != nil {
		return notOurs
	}
	counted := &countingReader{Reader: plain}
	entries := tar.NewReader(counted)
	if first, err := entries.Next(); err != nil || first.Name != marker {
		return notOurs
	}
	var later []func() error
	for ctx.Err() == nil {
		before := counted.read
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return finish(plain, counted.read-before, later)
		}
		if err != nil {
			return err
		}
		part, _, _ := strings.Cut(header.Name, "/")
		if staged[part] == "" || !filepath.IsLocal(header.Name) {
			return notOurs
		}
		last, err := unpackEntry(filepath.Join(staged[part], header.Name), header, entries)
		if err != nil {
			return err
		}
		later = append(later, last...)
	}
	return ctx.Err()
}

// finish checks the archive's end, and then takes the steps that were put off, the deepest first.
func finish(rest io.Reader, trailerSize int64, later []func() error) error {
	// tar.Reader also ends quietly where a file was cut between two gzip members.
	if _, err := io.Copy(io.Discard, rest); err != nil || trailerSize < 1024 {
		return errDamaged
	}
	for _, step := range slices.Backward(later) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

type countingReader struct {
	io.Reader
	read int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.read += int64(n)
	return n, err
}

// unpackEntry puts off a link, so that nothing is written through it, and a folder's mode, which may forbid writing.
func unpackEntry(target string, header *tar.Header, content io.Reader) (later []func() error, _ error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return nil, err
	}
	setAttributes := func() error {
		return errors.Join(os.Chmod(target, fs.FileMode(header.Mode).Perm()), os.Chtimes(target, header.ModTime, header.ModTime))
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return []func() error{setAttributes}, os.MkdirAll(target, 0o700)
	case tar.TypeSymlink:
		return []func() error{func() error { return os.Symlink(header.Linkname, target) }}, nil
	}
	file, err := os.OpenFile(target, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(file, content)
	return nil, errors.Join(err, file.Close(), setAttributes())
}

func moveAll(from, to string) error {
	entries, _ := os.ReadDir(from) // the backup may have none
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// placeFiles gives a part's files the name that the settings have for them, unless that is taken.
func placeFiles(from, part, wanted string) error {
	entries, _ := os.ReadDir(from) // the backup may have none
	if len(entries) == 0 {
		return nil
	}
	if wanted == "" {
		return fmt.Errorf("the settings name no %s", part)
	}
	if _, err := os.Lstat(wanted); err == nil {
		return fmt.Errorf("%s exists already", wanted)
	}
	for _, entry := range entries {
		if err := copyToNew(filepath.Join(from, entry.Name()), wanted+strings.TrimPrefix(entry.Name(), part)); err != nil {
			return err
		}
	}
	return nil
}

// copyToNew works across volumes.
func copyToNew(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	_, err = unpackEntry(to, &tar.Header{Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}, in)
	return err
}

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
	"path/filepath"
	"slices"
	"strings"

	"mcpbridge/bridge/storage/folders"
	"mcpbridge/bridge/storage/sqlite"
)

// Restore brings a backup into places that hold no state yet. It overwrites nothing, and a damaged file changes nothing.
func Restore(ctx context.Context, file string, to Places) (notes []string, err error) {
	if err := checkEmpty(to); err != nil {
		return nil, err
	}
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
		return nil, fmt.Errorf("%s cannot be restored, and nothing was changed: %w", file, err)
	}
	for part, wanted := range map[string]string{ledgerPart: to.Ledger, pinsPart: to.Pins} {
		unpacked := filepath.Join(staged[part], part)
		if placeFiles(unpacked, part, wanted) == nil {
			continue
		}
		kept := filepath.Join(to.StateDir, "restored-"+part)
		if err := os.Rename(unpacked, kept); err != nil {
			return nil, err
		}
		notes = append(notes, fmt.Sprintf("the settings name no free place for the %s, so look in %s", part, kept))
	}
	if err := moveAll(filepath.Join(staged[usersPart], usersPart), to.UsersDir); err != nil {
		return nil, err
	}
	return notes, moveAll(filepath.Join(staged[statePart], statePart), to.StateDir)
}

func checkEmpty(to Places) error {
	entries, _ := os.ReadDir(to.UsersDir) // it need not exist
	hasUsers := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" })
	switch {
	case sqlite.IsIn(to.StateDir):
		return fmt.Errorf("%s holds a bridge's state already: name a new folder with --state-dir, or move this one away", to.StateDir)
	case hasUsers:
		return fmt.Errorf("%s holds users' folders already: set usersDir to a new folder, or move this one away", to.UsersDir)
	}
	return nil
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
	notOurs := errors.New("it was not made by `bridge backup`, or is from a newer bridge")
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
			return fmt.Errorf("it is damaged: %w", err)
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
		return errors.New("it is damaged, or has been cut short")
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
	if _, err := os.Lstat(wanted); len(entries) > 0 && (wanted == "" || err == nil) {
		return fs.ErrExist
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

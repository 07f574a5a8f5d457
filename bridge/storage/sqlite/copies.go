package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// copySuffix, with a schema version, names the copy that an upgrade keeps.
const copySuffix = ".schema-"

// copyVersion is what follows copySuffix in the name of a copy, or of one that was cut off.
var copyVersion = regexp.MustCompile(`^\d+(\.partial)?$`)

// IsIn reports whether a folder holds either database.
func IsIn(dir string) bool {
	return exists(filepath.Join(dir, fileName)) || exists(filepath.Join(dir, callsFileName))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Snapshot copies a state folder's databases into a new folder, each as it is at one moment. A bridge may be writing them.
func Snapshot(ctx context.Context, dir, into string) error {
	if err := os.Mkdir(into, 0o700); err != nil {
		return err
	}
	for _, name := range []string{fileName, callsFileName} {
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err == nil && exists(path) {
			err = copyDatabase(ctx, path, filepath.Join(into, name))
		}
		if err != nil {
			return fmt.Errorf("%s cannot be copied: %w", path, err)
		}
	}
	// By a run's marker, the next bridge learns that the calls which it finds running have been cut off.
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), runPrefix) {
			err = errors.Join(err, createPrivately(filepath.Join(into, entry.Name())))
		}
	}
	return err
}

func copyDatabase(ctx context.Context, path, to string) error {
	if err := createPrivately(to); err != nil {
		return err
	}
	pool, err := connect(path, 1, syncEachCommit)
	if err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, `VACUUM INTO ?`, to)
	return errors.Join(err, pool.Close())
}

// keepCopy saves the database as it is before an upgrade, after which an older bridge refuses it. It needs the writer's lock.
func (db *DB) keepCopy(version uint32) error {
	kept := fmt.Sprint(db.path, copySuffix, version)
	partial := kept + ".partial"
	_ = os.Remove(partial) // an earlier try may have been cut off
	if err := copyDatabase(context.Background(), db.path, partial); err != nil {
		_ = os.Remove(partial)
		return fmt.Errorf("it needs an upgrade, and no copy of it could be kept first, so nothing was changed: %w. "+
			"Its folder must have room for a second file of its size", err)
	}
	if err := os.Rename(partial, kept); err != nil {
		return err
	}
	slog.Warn("upgrading a database. A copy of it is kept until a user's data, account or key is next deleted or replaced: "+
		"move or rename it to keep it longer", "database", db.path, "copy", kept)
	return nil
}

// removeCopies is for a deletion, which they would outlast. One that the operator has renamed is theirs.
func (db *DB) removeCopies() error {
	dir, name := filepath.Split(db.path)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if rest, isCopy := strings.CutPrefix(entry.Name(), name+copySuffix); isCopy && copyVersion.MatchString(rest) {
			err = errors.Join(err, removeCopy(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

func removeCopy(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) { // a parallel deletion came first
		return nil
	}
	if err == nil {
		slog.Warn("removed the copy from before an upgrade, since it may hold what has just been deleted", "copy", path)
	}
	return err
}

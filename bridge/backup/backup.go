// Package backup copies a bridge's state into one tar.gz file, and brings it back.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/storage/sqlite"
)

// The archive's top folders. With the first entry's name, they are a stored format.
const (
	marker     = "mcp-bridge-backup-1"
	statePart  = "state"
	usersPart  = "users"
	ledgerPart = "ledger"
	pinsPart   = "pins"
)

// Places are where a bridge keeps its state. Ledger and Pins are files, and are empty if it has none.
type Places struct{ StateDir, UsersDir, Ledger, Pins string }

// Write backs up a bridge, which may be running, into a new file. It returns what the operator should know.
func Write(ctx context.Context, file string, from Places) (notes []string, err error) {
	if _, err := os.Lstat(file); err == nil {
		return nil, fmt.Errorf("%s exists already: name a new file", file)
	}
	if _, err := os.Stat(from.StateDir); err != nil {
		return nil, fmt.Errorf("there is no state folder at %s: give the bridge's own --config, or its --state-dir", from.StateDir)
	}
	if !sqlite.IsIn(from.StateDir) {
		if _, err := os.Stat(from.UsersDir); err != nil {
			return nil, fmt.Errorf("%s holds no bridge's state: give the bridge's own --config, or its --state-dir", from.StateDir)
		}
		notes = append(notes, from.StateDir+" holds no database, so the backup has no keys, accounts or calls")
	}
	scratch, err := os.MkdirTemp(filepath.Dir(file), ".backup-")
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", file, errors.Unwrap(err))
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	partial := filepath.Join(scratch, "backup.tar.gz")
	out, err := createArchive(ctx, partial)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(addAll(ctx, out, from, scratch), out.close()); err != nil {
		return nil, err
	}
	return append(notes, out.notes...), os.Rename(partial, file)
}

// addAll takes the databases first, so that the folders have all that a recorded call has written.
func addAll(ctx context.Context, out *archive, from Places, scratch string) error {
	state := filepath.Join(scratch, statePart)
	if err := sqlite.Snapshot(ctx, from.StateDir, state); err != nil {
		return err
	}
	if err := out.add(source{dir: state, as: statePart}); err != nil {
		return err
	}
	sources, err := usersFolders(from.UsersDir, "")
	if err != nil {
		return err
	}
	if from.Pins != "" {
		sources = append(sources, filesBeside(from.Pins, pinsPart, func(suffix string) bool { return suffix == "" }))
	}
	if from.Ledger != "" {
		ledger := filesBeside(from.Ledger, ledgerPart, isLedgerSuffix)
		ledger.onlyGrows = true
		sources = append(sources, ledger)
	}
	for _, each := range sources {
		if err := out.add(each); err != nil {
			return fmt.Errorf("%s cannot be copied: %w", each.dir, err)
		}
	}
	return nil
}

// usersFolders lists each folder that one user or server writes, so that each can be copied as it was at one moment.
func usersFolders(usersDir, below string) (sources []source, _ error) {
	entries, err := os.ReadDir(filepath.Join(usersDir, below))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := filepath.Join(below, entry.Name())
		switch {
		case name == config.ServersFolder || name == config.SharedFolder:
			inner, err := usersFolders(usersDir, name)
			if err != nil {
				return nil, err
			}
			sources = append(sources, inner...)
		case entry.IsDir() && !strings.HasPrefix(name, files.StagingFolder) && name != "lost+found":
			sources = append(sources, source{dir: filepath.Join(usersDir, name), as: usersPart + "/" + filepath.ToSlash(name)})
		}
	}
	return sources, err
}

// filesBeside are a file, and those that are named after it. In the archive, part stands for its name.
func filesBeside(file, part string, isWanted func(suffix string) bool) source {
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		file = resolved
	}
	return source{dir: filepath.Dir(file), as: part, rename: func(name string) string {
		suffix, isNamedAfter := strings.CutPrefix(name, filepath.Base(file))
		if !isNamedAfter || !isWanted(suffix) {
			return ""
		}
		return part + suffix
	}}
}

// isLedgerSuffix is true for the ledger itself and its rotated files, and false for its lock.
func isLedgerSuffix(suffix string) bool {
	number, isRotated := strings.CutPrefix(suffix, ".")
	return suffix == "" || isRotated && number != "" && strings.Trim(number, "0123456789") == ""
}

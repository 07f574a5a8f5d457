package filelock

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Open goes through os.Root, which unlike os.OpenFile lets another process rename the open file.
func Open(path string, flag int) (*os.File, error) {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	return folder.OpenFile(filepath.Base(path), flag, 0o600)
}

// Try takes a file's lock, unless another holds it.
func Try(file *os.File) (bool, error) { return try(file, windows.LOCKFILE_EXCLUSIVE_LOCK) }

// TryShared takes a lock that others may take too, unless one holds that of Try.
func TryShared(file *os.File) (bool, error) { return try(file, 0) }

func try(file *os.File, kind uint32) (bool, error) {
	flags := kind | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

// Unlock undoes Try.
func Unlock(file *os.File) error {
	return windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, &windows.Overlapped{})
}

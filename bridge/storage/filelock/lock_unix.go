//go:build unix

// Package filelock locks files against other processes. The system lifts a lock when its process ends, however it does.
package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Open opens a private file that others may rename or remove meanwhile.
func Open(path string, flag int) (*os.File, error) { return os.OpenFile(path, flag, 0o600) }

// Try takes a file's lock, unless another holds it.
func Try(file *os.File) (bool, error) { return try(file, unix.LOCK_EX) }

// TryShared takes a lock that others may take too, unless one holds that of Try.
func TryShared(file *os.File) (bool, error) { return try(file, unix.LOCK_SH) }

func try(file *os.File, kind int) (bool, error) {
	err := unix.Flock(int(file.Fd()), kind|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return err == nil, err
}

// Unlock undoes Try.
func Unlock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_UN) }

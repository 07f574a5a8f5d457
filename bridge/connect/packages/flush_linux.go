package packages

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// flush writes a folder's file system to disk, so that a power cut cannot leave a record of files that are empty.
// That is one call, where an install has thousands of files.
func flush(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(folder.Fd())), folder.Close())
}

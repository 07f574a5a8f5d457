// Package disk tells how much room a file system has.
package disk

import (
	"math"
	"path/filepath"
)

// maxHeadroom is the most that uploads leave free for the bridge's own files.
const maxHeadroom = 1 << 30

// Free returns the bytes that can still be written beside a file, or a great many if that cannot be told.
func Free(file string) int64 {
	free, _ := measure(file)
	return free
}

// HasRoom reports whether a user's file can grow by size, and still leave a twentieth of its disk free, or 1 GiB if that is less.
func HasRoom(file string, size int) bool {
	free, total := measure(file)
	return free-int64(size) >= min(total/20, maxHeadroom)
}

func measure(file string) (free, total int64) {
	freeBytes, totalBytes, err := space(filepath.Dir(file))
	if err != nil || totalBytes == 0 { // some network and FUSE file systems report nothing
		return math.MaxInt64, 0
	}
	return int64(min(freeBytes, math.MaxInt64)), int64(min(totalBytes, math.MaxInt64))
}

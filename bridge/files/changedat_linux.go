package files

import (
	"io/fs"
	"syscall"
	"time"
)

// changedAt is when a file was last written or moved. Unlike its ModTime, a tool cannot set it.
func changedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

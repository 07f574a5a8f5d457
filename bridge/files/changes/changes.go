// Package changes tells what was written in a folder during a span of time, at a cost that does not grow with the folder.
package changes

import (
	"strings"
	"time"
)

// maxNames bounds each of a span's lists. A span that passes it is incomplete.
const maxNames = 2000

// Changes is what a span has seen. The names are relative to the folder, and what they name may be gone again.
type Changes struct {
	// Files were made, written or moved in. NewDirs were made or moved in, and what they hold is not listed.
	Files, NewDirs map[string]bool
	// Uploads has the time at which each uploaded file was last modified.
	Uploads map[string]time.Time
	// Incomplete says that more may have changed, which only a walk can find.
	Incomplete bool
}

// Span is one observation of a folder.
type Span struct {
	dir     string
	changes Changes
}

func (c *Changes) add(name string, isDir bool) {
	names := &c.Files
	if isDir {
		names = &c.NewDirs
	}
	if len(*names) == maxNames {
		c.Incomplete = true
		return
	}
	if *names == nil {
		*names = map[string]bool{}
	}
	(*names)[name] = true
}

func (c *Changes) addUpload(name string, modified time.Time) {
	if c.Uploads == nil {
		c.Uploads = map[string]time.Time{}
	}
	if len(c.Uploads) < maxNames {
		c.Uploads[name] = modified
	}
}

// IsInHiddenDir reports whether a name lies below a folder such as .git. Those are not watched.
func IsInHiddenDir(name string) bool {
	dir := "/" + name[:max(0, strings.LastIndexByte(name, '/'))]
	return strings.Contains(dir, "/.")
}

package load

import (
	"context"
	"crypto/sha256"
	"maps"
	"os"
	"slices"
	"time"

	"mcpbridge/bridge/config/document"
	"mcpbridge/bridge/wait"
)

const (
	watchInterval = 200 * time.Millisecond
	// missingPatience is how many looks a file may be gone for before that counts as a change.
	missingPatience = 10
)

// digest stands for a file's content. It is zero when the file cannot be read.
type digest [sha256.Size]byte

// Watch calls changed when the content of one of the files has changed and then held still. It returns when ctx ends.
// Both functions run on the caller's goroutine, files several times a second.
//
// It reads by name and does not ask for events, which follow the inode: they miss a renamed
// replacement and a swapped symlink, and network and container mounts may send none.
func Watch(ctx context.Context, files func() []string, changed func()) {
	reported := digests(files())
	previous, still := reported, 0
	for tick := time.Tick(watchInterval); wait.For(ctx, tick) == nil; {
		current := digests(files())
		still++
		if !maps.Equal(current, previous) {
			still = 0
		}
		previous = current
		var edited []digest
		for path, now := range current {
			if before, known := reported[path]; !known {
				reported[path] = now
			} else if before != now {
				edited = append(edited, now)
			}
		}
		if len(edited) == 0 {
			reported = maps.Clone(current)
			continue
		}
		if still == 0 || still < missingPatience && slices.Contains(edited, digest{}) {
			continue
		}
		changed()
		// Keep the digests from before the call, so that an edit made during it is reported next.
		reported = digests(files())
		maps.Copy(reported, current)
	}
}

func digests(paths []string) map[string]digest {
	sums := make(map[string]digest, len(paths))
	for _, path := range paths {
		sums[path] = digest{}
		// Opening a pipe would block.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			if content, err := document.ReadBounded(path); err == nil {
				sums[path] = sha256.Sum256(content)
			}
		}
	}
	return sums
}

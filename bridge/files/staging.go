package files

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

const (
	// StagingFolder lies beside the users' folders, so that an unfinished upload is in none of them. No user's has this name.
	StagingFolder = ".uploads"
	// abandonedAfter is how long a staged file must have been untouched to count as left by a crash.
	abandonedAfter = time.Hour
)

func (s *Store) stagingDir() string { return filepath.Join(s.dir, StagingFolder) }

// sweepStaging removes what a crash has left. It looks once an hour, since all users' unfinished files lie there too.
func (s *Store) sweepStaging(ctx context.Context) {
	last := s.lastSweep.Load()
	if last != nil && time.Since(*last) < abandonedAfter {
		return
	}
	if !s.lastSweep.CompareAndSwap(last, new(time.Now())) {
		return
	}
	root, err := os.OpenRoot(s.stagingDir())
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	_ = readNames(ctx, root, func(names []string) { // the next sweep takes what this one leaves
		for _, name := range names {
			if info, err := root.Lstat(name); err == nil && time.Since(info.ModTime()) > abandonedAfter {
				_ = root.Remove(name)
			}
		}
	})
}

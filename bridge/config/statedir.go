package config

import (
	"os"
	"path/filepath"
	"time"
)

// HasKeysFile reports whether the state folder's database has been made.
func (s *Settings) HasKeysFile() bool {
	_, err := os.Lstat(filepath.Join(s.StateDir, KeysFile))
	return err == nil
}

// KeysFile is the database of keys and accounts in a state folder.
const KeysFile = "bridge.db"

// CommonFolder is the state folder that releases up to 0.2.0 gave to many bridges. Path is empty if there is none.
type CommonFolder struct {
	Path string
	// Until is when it became one bridge's own, or else now.
	Until time.Time
}

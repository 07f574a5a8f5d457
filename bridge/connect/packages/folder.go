package packages

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpbridge/bridge/storage/filelock"
	"mcpbridge/bridge/storage/folders"
	"mcpbridge/bridge/wait"
)

const (
	recordSuffix = ".json"
	lockInterval = 100 * time.Millisecond
	// unusedTTL is how long the install of a server that no bridge runs is kept.
	unusedTTL = 30 * 24 * time.Hour
)

// installEntry matches all that an install leaves in its server's folder. The number orders the installs.
var installEntry = regexp.MustCompile(`^(\d{6})-\w+`)

// folder holds one server's installs. Each is built where it will run, since installers write its path into files, and exists
// only once its record does. Whoever changes the folder holds its lock, and whoever uses an install shares the lock of its record.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// names lists what belongs to installs, newest first.
func (f folder) names() (names []string) {
	entries, _ := os.ReadDir(string(f)) // it is made by the first install
	for _, entry := range slices.Backward(entries) {
		if installEntry.MatchString(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// newDir names the folder of the next install.
func (f folder) newDir() string {
	var last int
	if names := f.names(); len(names) > 0 {
		last, _ = strconv.Atoi(installEntry.FindStringSubmatch(names[0])[1])
	}
	return f.path(fmt.Sprintf("%06d-%s", last+1, strings.ToLower(rand.Text()[:6])))
}

// open returns the newest install for a key that can still run, or nil. It needs no right to write.
func (f folder) open(key string) *Install {
	for _, name := range f.names() {
		dir, isRecord := strings.CutSuffix(f.path(name), recordSuffix)
		if !isRecord {
			continue
		}
		record, err := filelock.Open(f.path(name), os.O_RDONLY)
		if err != nil {
			continue
		}
		install := &Install{Dir: dir, lock: record}
		isHeld, _ := filelock.TryShared(record)
		if isHeld && json.NewDecoder(record).Decode(&install.record) == nil && install.Key == key && install.isUsable() {
			_ = os.Chtimes(string(f), time.Now(), time.Now()) // for isAbandoned
			return install
		}
		_ = record.Close()
	}
	return nil
}

// commit is the one step that makes an install exist.
func (f folder) commit(dir string, described record) error {
	encoded, _ := json.Marshal(described) // a plain struct
	if err := os.WriteFile(dir+".new", encoded, 0o644); err != nil {
		return err
	}
	if err := flush(dir); err != nil {
		return err
	}
	return os.Rename(dir+".new", dir+recordSuffix)
}

// tryLock returns nil if another holds the lock. Closing the file releases it.
func (f folder) tryLock() (*os.File, error) { return tryLock(f.path("lock"), os.O_RDWR|os.O_CREATE) }

func tryLock(path string, flag int) (*os.File, error) {
	file, err := filelock.Open(path, flag)
	if err != nil {
		return nil, err
	}
	if isHeld, err := filelock.Try(file); !isHeld {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (f folder) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	for {
		if lock, err := f.tryLock(); lock != nil || err != nil {
			return lock, err
		}
		if err := wait.Sleep(ctx, lockInterval); err != nil {
			return nil, err
		}
	}
}

func (f folder) isAbandoned() bool {
	info, err := os.Stat(string(f))
	return err == nil && time.Since(info.ModTime()) > unusedTTL
}

// prune removes what unfinished installs left, and the installs that nobody uses, except the newest few. It needs the lock.
// What it cannot remove, the next one tries again.
func (f folder) prune(keep int) {
	var kept []string
	for _, name := range f.names() {
		if !strings.HasSuffix(name, recordSuffix) {
			continue
		}
		if len(kept) < keep || !removeUnused(f.path(name)) {
			kept = append(kept, name)
		}
	}
	for _, name := range f.names() {
		if !slices.Contains(kept, name) && !slices.Contains(kept, name+recordSuffix) {
			_ = folders.Remove(f.path(name))
		}
	}
}

// tryPrune leaves the work to whoever has the lock.
func (f folder) tryPrune(keep int) {
	if lock, _ := f.tryLock(); lock != nil {
		f.prune(keep)
		_ = lock.Close()
	}
}

func removeUnused(record string) bool {
	lock, _ := tryLock(record, os.O_RDWR)
	if lock == nil {
		return false
	}
	defer func() { _ = lock.Close() }()
	return os.Remove(record) == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Package presence tells the processes that share a folder which of them have ended. Each keeps an empty file locked.
package presence

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"mcpbridge/bridge/storage/filelock"
)

const idLength = 10

// Marker is one process's file, and its lock.
type Marker struct {
	ID string

	path string
	file *os.File
}

// Announce makes this process's marker, whose name starts with prefix.
func Announce(dir, prefix string) (*Marker, error) {
	id := rand.Text()[:idLength]
	m := &Marker{ID: id, path: filepath.Join(dir, prefix+id)}
	// It gets its name only once it is locked, or another process could take it for one that has ended.
	unlocked := m.path + ".new"
	var err error
	m.file, err = filelock.Open(unlocked, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	_, err = filelock.Try(m.file)
	if err == nil {
		err = os.Rename(unlocked, m.path)
	}
	if err != nil {
		return nil, errors.Join(err, m.file.Close(), os.Remove(unlocked))
	}
	return m, nil
}

// Departed takes over the markers that ended processes have left. Remove or Leave must follow for each.
func Departed(dir, prefix string) (departed []*Marker) {
	entries, _ := os.ReadDir(dir) // what cannot be read now is found at the next look
	for _, entry := range entries {
		id, isMarker := strings.CutPrefix(entry.Name(), prefix)
		if !isMarker || len(id) != idLength {
			continue
		}
		if m := (&Marker{ID: id, path: filepath.Join(dir, entry.Name())}); m.takeOver() {
			departed = append(departed, m)
		}
	}
	return departed
}

func (m *Marker) takeOver() bool {
	file, err := filelock.Open(m.path, os.O_RDWR)
	if err != nil {
		return false
	}
	m.file = file
	locked, _ := filelock.Try(file)
	if _, err := os.Stat(m.path); !locked || err != nil { // its holder may have removed it just before releasing it
		m.Leave()
		return false
	}
	return true
}

// Remove ends the marker for good.
func (m *Marker) Remove() {
	_ = os.Remove(m.path) // at worst it is dealt with twice
	m.Leave()
}

// Leave releases the marker, so that Departed finds it.
func (m *Marker) Leave() { _ = m.file.Close() }

package app

import (
	"sync"

	"mcpbridge/bridge/storage/sqlite"
)

// lazyDatabase is the state folder's database, which a bridge that never needs it does not make. It is safe for concurrent use.
type lazyDatabase struct {
	dir string

	mu       sync.Mutex
	isNeeded bool
	db       *sqlite.DB
}

func (l *lazyDatabase) open() (Database, error) {
	db, err := l.get(true)
	if err != nil {
		return nil, err
	}
	return db, nil
}

// check fails while a database that has been needed cannot be opened.
func (l *lazyDatabase) check() error {
	db, err := l.get(false)
	if db == nil {
		return err
	}
	return db.Check()
}

func (l *lazyDatabase) get(isNeeded bool) (_ *sqlite.DB, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isNeeded = l.isNeeded || isNeeded
	if l.isNeeded && l.db == nil {
		l.db, err = sqlite.Open(l.dir)
	}
	return l.db, err
}

func (l *lazyDatabase) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.db != nil {
		_ = l.db.Close() // all that was written has been committed
	}
}

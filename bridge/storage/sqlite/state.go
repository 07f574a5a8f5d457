// Package sqlite keeps what must outlast the process in SQLite: API keys, secrets and OAuth state in one file, and calls in another.
package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	fileName = "bridge.db"
	// busyTimeout is how long a write waits for another process's.
	busyTimeout    = 10 * time.Second
	maxReaders     = 4
	syncEachCommit = "_pragma=synchronous(FULL)"
	readOnly       = "_pragma=query_only(1)"
)

// DB is the database of one state folder, which several processes may share. It is safe for concurrent use.
type DB struct {
	// Reads have connections of their own, so a write that waits for its turn never holds them up.
	reader *reader
	writer *writer
	path   string
	// logSize is the room to reserve for the log. It is guarded by the writer's turn.
	logSize int64
	checker checker
}

// Open opens the database in a folder, and makes or upgrades it as needed.
func Open(dir string) (*DB, error) { return open(dir, fileName, syncEachCommit, migrations()) }

func open(dir, name, pragmas string, steps []string) (*DB, error) {
	if dir == "" {
		return nil, errors.New("there is no home folder to keep the bridge's state in: name a folder with --state-dir")
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err == nil {
		err = createPrivately(path)
	}
	if err != nil {
		return nil, fmt.Errorf("the state folder cannot be used: %w. Name another with --state-dir", err)
	}
	writing, err := connect(path, 1, pragmas+"&"+zeroDeleted)
	if err != nil {
		return nil, err
	}
	reading, err := connect(path, maxReaders, readOnly)
	if err != nil {
		return nil, errors.Join(err, writing.Close())
	}
	db := &DB{path: path, reader: &reader{pool: reading}, writer: newWriter(writing, path), logSize: logReserve}
	err = db.useWAL()
	if err == nil {
		err = db.migrate(steps)
	}
	if err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("%s cannot be opened (--state-dir): %w", path, err)
	}
	// A bridge must start on a full disk too. Scrub and Check try these again, and report them.
	_ = db.vacuumOnce()
	_ = db.writer.alone(db.reserve)
	return db, nil
}

// createPrivately makes the file before SQLite would, which gives its journals the same mode.
func createPrivately(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func connect(path string, connections int, options string) (*sql.DB, error) {
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: fmt.Sprintf("mode=rw&_pragma=busy_timeout(%d)&%s", busyTimeout.Milliseconds(), options),
	}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

// useWAL retries by itself, as SQLite does not wait when two processes change the journal mode at once.
func (db *DB) useWAL() error {
	deadline := time.Now().Add(busyTimeout)
	for {
		_, err := db.writer.pool.Exec(`PRAGMA journal_mode = WAL`)
		if !isBusy(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Close closes the database.
func (db *DB) Close() error { return errors.Join(db.reader.pool.Close(), db.writer.pool.Close()) }

// Secret returns the 32 random bytes of a name, which are made on first use.
func (db *DB) Secret(_ context.Context, name string) (secret []byte, err error) {
	fresh := make([]byte, 32)
	_, _ = rand.Read(fresh) // it never fails
	err = db.writer.write(func(tx transaction) error {
		const keepFirst = `INSERT INTO secrets (name, value) VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value RETURNING value`
		return tx.queryRow(keepFirst, name, fresh).Scan(&secret)
	})
	return secret, err
}

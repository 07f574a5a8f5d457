package sqlite

import (
	"database/sql"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"mcpbridge/bridge/wire/fault"
)

// writer commits all the changes that are waiting in one transaction, since many cost little more than one.
type writer struct {
	pool          *sql.DB
	path          string
	latestFailure atomic.Pointer[failure]
	// turn is held by the one goroutine that commits.
	turn chan struct{}
	// statements are prepared once, on the pool's one connection. They are guarded by turn.
	statements map[string]*sql.Stmt

	mu      sync.Mutex
	waiting []*change
}

// change is all kept or not at all. apply may run again, so it has no effect outside the database but on its results.
type change struct {
	apply func(tx transaction) error
	done  chan error
}

func newWriter(pool *sql.DB, path string) *writer {
	return &writer{pool: pool, path: path, turn: make(chan struct{}, 1), statements: map[string]*sql.Stmt{}}
}

// write returns when the change is committed. It takes no context, so a caller always learns whether its change was kept.
func (w *writer) write(apply func(tx transaction) error) error {
	mine := &change{apply: apply, done: make(chan error, 1)}
	w.mu.Lock()
	w.waiting = append(w.waiting, mine)
	w.mu.Unlock()
	select {
	case err := <-mine.done:
		return err
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
		w.commitWaiting()
		return <-mine.done
	}
}

func (w *writer) commitWaiting() {
	runtime.Gosched() // callers that are ready to run join this batch
	w.mu.Lock()
	batch := w.waiting
	w.waiting = nil
	w.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	err := w.commitMakingRoom(func(tx transaction) error {
		for _, member := range batch {
			if err := member.apply(tx); err != nil {
				return err
			}
		}
		return nil
	})
	for _, member := range batch {
		if err != nil && len(batch) > 1 && !isBusy(err) { // one change's failure is not the others'
			member.done <- w.failed(w.commitMakingRoom(member.apply))
		} else {
			member.done <- w.failed(err)
		}
	}
}

// commit runs one transaction. It needs the turn.
func (w *writer) commit(apply func(tx transaction) error) error {
	tx := transaction{w}
	_, err := tx.exec("BEGIN IMMEDIATE")
	if err == nil {
		err = apply(tx)
	}
	if err == nil {
		_, err = tx.exec("COMMIT")
	}
	if err != nil {
		_, _ = tx.exec("ROLLBACK") // SQLite may have done so itself
	}
	return err
}

// transaction runs the statements of a change.
type transaction struct{ writer *writer }

func (t transaction) prepare(query string) (statement *sql.Stmt, err error) {
	statement = t.writer.statements[query]
	if statement == nil {
		statement, err = t.writer.pool.Prepare(query)
		t.writer.statements[query] = statement
	}
	return statement, err
}

// exec runs a statement, and reports whether it changed a row.
func (t transaction) exec(query string, arguments ...any) (changed bool, err error) {
	statement, err := t.prepare(query)
	if err != nil {
		return false, err
	}
	result, err := statement.Exec(arguments...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

func (t transaction) queryRow(query string, arguments ...any) *sql.Row {
	return t.writer.pool.QueryRow(query, arguments...)
}

// exec makes a change of one statement.
func (w *writer) exec(query string, arguments ...any) (changed bool, err error) {
	err = w.write(func(tx transaction) (err error) {
		changed, err = tx.exec(query, arguments...)
		return err
	})
	return changed && err == nil, err
}

// alone runs what cannot be part of a transaction, while this process commits nothing else.
func (w *writer) alone(work func() error) error {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	return work()
}

// codeOf returns SQLite's primary result code, which is SQLITE_OK for any other error.
func codeOf(err error) int {
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		return refusal.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

// isBusy reports whether another process has kept the database locked for the whole busyTimeout.
func isBusy(err error) bool { return codeOf(err) == sqlite3.SQLITE_BUSY }

func isDamage(err error) bool {
	return codeOf(err) == sqlite3.SQLITE_CORRUPT || codeOf(err) == sqlite3.SQLITE_NOTADB
}

// mayBeFull counts I/O errors too, as which a quota shows.
func mayBeFull(err error) bool {
	return codeOf(err) == sqlite3.SQLITE_FULL || codeOf(err) == sqlite3.SQLITE_IOERR
}

// failed notes an error of SQLite's for Check, and returns it as a caller should see it: what cannot be stored does not start.
func (w *writer) failed(err error) error {
	if code := codeOf(err); code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_INTERRUPT { // the latter is a caller who has left
		return err
	}
	w.latestFailure.Store(&failure{err: err, at: time.Now()})
	return fault.New(fault.ServerUnavailable, "the bridge's state folder cannot be read or written: %v", err)
}

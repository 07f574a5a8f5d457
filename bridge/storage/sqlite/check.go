package sqlite

import (
	"errors"
	"fmt"
	"time"

	"mcpbridge/bridge/storage/disk"
)

const (
	// failingFor is how long a failed read or write counts, so that a store which fails now and then is reported once.
	failingFor  = 5 * time.Second
	verifyEvery = 10 * time.Minute
)

var errDiskFull = errors.New("its disk is full, and it is using the room that it has reserved: delete some files")

// failure is a read or a write that SQLite failed.
type failure struct {
	err error
	at  time.Time
}

// checker is what one Check leaves for the next.
type checker struct {
	isFull     bool
	damage     error
	unwritable error
	// seen is the latest failure that has been looked into.
	seen                 *failure
	verified, idleBefore time.Time
}

// Check renews the reserved room, and says what is wrong with the database, if anything. Only one goroutine may call it.
func (db *DB) Check() error {
	c := &db.checker
	reserveErr := db.writer.alone(db.reserve)
	latest := db.writer.latestFailure.Load()
	isSuspect := latest != c.seen || c.damage != nil || c.unwritable != nil
	if (isSuspect || time.Since(c.verified) >= verifyEvery) && !time.Now().Before(c.idleBefore) {
		began := time.Now()
		c.seen, c.damage, c.unwritable = latest, db.verify(), db.tryWrite()
		c.verified = time.Now()
		c.idleBefore = c.verified.Add(20 * c.verified.Sub(began)) // verify reads the whole file
	}
	free := disk.Free(db.path)
	c.isFull = free < freeReserve || c.isFull && free < wholeReserve
	switch {
	case c.damage != nil:
		return c.damage
	case c.isFull:
		return errDiskFull
	case c.unwritable != nil:
		return c.unwritable
	case latest != nil && (latest != c.seen || time.Since(latest.at) < failingFor):
		if isDamage(latest.err) { // verify may not be due yet, and only the first report is logged
			return db.damaged(latest.err.Error())
		}
		return latest.err
	}
	return reserveErr
}

// verify has a connection of its own, since the others may remember pages that have been damaged since.
func (db *DB) verify() error {
	fresh, err := connect(db.path, 1, readOnly)
	if err != nil {
		return err
	}
	defer func() { _ = fresh.Close() }()
	var verdict string
	if err := fresh.QueryRow(`PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
		verdict = err.Error()
	}
	if verdict != "ok" {
		return db.damaged(verdict)
	}
	return nil
}

func (db *DB) damaged(cause string) error {
	return fmt.Errorf("it is damaged or cannot be read (%.200s): stop the bridge, and restore or remove %s", cause, db.path)
}

func (db *DB) tryWrite() error {
	return db.writer.alone(func() error {
		return db.writer.commitMakingRoom(func(tx transaction) error {
			var version int
			if err := tx.queryRow(`PRAGMA user_version`).Scan(&version); err != nil {
				return err
			}
			_, err := db.writer.pool.Exec(fmt.Sprintf("PRAGMA user_version = %d", version))
			return err
		})
	})
}

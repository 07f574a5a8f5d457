package sqlite

import (
	"fmt"
	"os"

	"mcpbridge/bridge/storage/disk"
)

// A database holds room of its own on the disk, inside its files, where no other writer can take it:
// free pages in the database, and a log that is longer than it needs to be.
const (
	pageSize = 4096
	// maxPages is 128 GiB.
	maxPages     = 1<<25 - 1
	freeReserve  = 2 << 20
	logReserve   = 4 << 20
	wholeReserve = freeReserve + logReserve
)

// reserve takes what is missing of that room, if the disk has it. It needs the turn.
func (db *DB) reserve() error {
	defer db.writer.limitPages(0)
	if disk.Free(db.path) < wholeReserve {
		return nil
	}
	if err := db.extendLog(db.logSize); err != nil {
		return err
	}
	var freePages int
	if err := db.writer.pool.QueryRow(`PRAGMA freelist_count`).Scan(&freePages); err != nil || freePages*pageSize >= freeReserve/2 {
		return err
	}
	db.writer.allowGrowth()
	err := db.writer.commit(func(tx transaction) error {
		if _, err := tx.exec(`INSERT INTO secrets VALUES ('', zeroblob(?))`, freeReserve); err != nil {
			return err
		}
		_, err := tx.exec(`DELETE FROM secrets WHERE name = ''`)
		return err
	})
	if err != nil {
		return err
	}
	return db.writer.checkpoint()
}

// limitPages keeps the database from growing past a number of pages, or past those that it has.
// A page that is in the log and finds no room in the file would fail every checkpoint, and then every write.
func (w *writer) limitPages(count int64) {
	_, _ = w.pool.Exec(fmt.Sprintf("PRAGMA max_page_count = %d", min(max(count, 1), maxPages))) // the next write reports a fault
}

// allowGrowth lets the database take half of the disk's free room, until the next reserve.
func (w *writer) allowGrowth() {
	if info, err := os.Stat(w.path); err == nil {
		w.limitPages((info.Size() + disk.Free(w.path)/2) / pageSize)
	}
}

// commitMakingRoom is commit that first lets the database grow, and then empties the log, if a change does not fit.
func (w *writer) commitMakingRoom(apply func(transaction) error) error {
	err := w.commit(apply)
	if mayBeFull(err) {
		w.allowGrowth()
		err = w.commit(apply)
	}
	if mayBeFull(err) && w.checkpoint() == nil {
		err = w.commit(apply)
	}
	return err
}

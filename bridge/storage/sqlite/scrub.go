package sqlite

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	// zeroDeleted has SQLite overwrite what it deletes, and keep no copy in a temporary file.
	zeroDeleted = "_pragma=secure_delete(ON)&_pragma=temp_store(MEMORY)"
	// markZeroed marks a file in which nothing is left that was deleted without zeroDeleted.
	markZeroed     = "PRAGMA application_id = 1"
	pagesPerCommit = 200
)

// Scrub leaves no byte of what has been deleted in the database's files. It reads the whole file, while writes go on.
func (db *DB) Scrub(ctx context.Context) error {
	err := errors.Join(db.removeCopies(), db.vacuumOnce())
	if err == nil {
		err = db.zeroGaps(ctx)
	}
	if err == nil {
		err = db.writer.alone(db.zeroLog)
	}
	return db.writer.failed(err)
}

// vacuumOnce drops what earlier releases deleted and did not overwrite.
func (db *DB) vacuumOnce() error {
	return db.writer.alone(func() error {
		var isZeroed bool
		if err := db.writer.pool.QueryRow(`PRAGMA application_id`).Scan(&isZeroed); err != nil || isZeroed {
			return err
		}
		db.writer.allowGrowth()
		_, err := db.writer.pool.Exec("VACUUM; " + markZeroed)
		return err
	})
}

// zeroGaps overwrites the copies that SQLite leaves in a page when it moves rows, which secure_delete does not reach.
func (db *DB) zeroGaps(ctx context.Context) error {
	numbers, err := db.pagesWithLeftovers(ctx)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(numbers, pagesPerCommit) {
		if err := db.writer.write(func(tx transaction) error { return zeroGapsOf(tx, part) }); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) pagesWithLeftovers(ctx context.Context) (numbers []int, err error) {
	rows, err := db.reader.query(ctx, `SELECT pgno, data FROM sqlite_dbpage WHERE substr(data, 1, 1) != x'00'`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var number int
		var page []byte
		if err := rows.Scan(&number, &page); err != nil {
			return nil, err
		}
		if !isZero(gapOf(page)) {
			numbers = append(numbers, number)
		}
	}
	return numbers, rows.Err()
}

func zeroGapsOf(tx transaction, numbers []int) error {
	for _, number := range numbers {
		var page []byte // read again, since it may have changed
		if err := tx.queryRow(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`, number).Scan(&page); err != nil {
			return err
		}
		clear(gapOf(page))
		if _, err := tx.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, number); err != nil {
			return err
		}
	}
	return nil
}

// gapOf returns what SQLite's file format calls the unallocated region of a b-tree page, or nil for any other page.
// Those start with a page number, whose first byte is below 2 in a file of maxPages.
func gapOf(page []byte) []byte {
	var headerSize int
	switch page[0] {
	case 0x02, 0x05: // interior
		headerSize = 12
	case 0x0a, 0x0d: // leaf
		headerSize = 8
	default:
		return nil
	}
	start := headerSize + 2*int(binary.BigEndian.Uint16(page[3:]))
	end := int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

func isZero(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }

package sqlite

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"mcpbridge/bridge/wire/fault"
)

// The layout of the write-ahead log. A frame counts only while its salt is the header's, which changes when the log restarts.
// SQLite keeps no lock on this file, so it is safe to open, unlike the database.
const (
	logHeaderSize, logSaltAt     = 32, 16
	frameHeaderSize, frameSaltAt = 24, 8
	saltSize                     = 8
	logPageSizeAt                = 8
	chunkSize                    = 256 << 10
)

var errBusy = fault.New(fault.ServerUnavailable, "another process keeps the bridge's state folder busy: try again")

// checkpoint moves the whole log into the database, so that the next commit restarts it.
// It retries by itself, as SQLite does not wait for another checkpoint. It needs the turn.
func (w *writer) checkpoint() error {
	for deadline := time.Now().Add(busyTimeout); time.Now().Before(deadline); {
		var busy bool
		if err := w.pool.QueryRow("PRAGMA wal_checkpoint(RESTART)").Scan(&busy, new(int), new(int)); err != nil || !busy {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return errBusy
}

// zeroLog overwrites all that the log held. To truncate it would give away its room on the disk. It needs the turn.
func (db *DB) zeroLog() error {
	log, err := os.OpenFile(db.path+"-wal", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	if err := db.restartLog(log); err != nil {
		return err
	}
	// The transaction keeps other processes from writing frames meanwhile.
	if err := db.writer.commit(func(transaction) error { return zeroStaleFrames(log) }); err != nil {
		return err
	}
	return log.Sync()
}

func (db *DB) restartLog(log *os.File) error {
	before := saltAt(log, logSaltAt)
	for range 100 { // a reader that begins just then can keep the log from restarting
		if err := db.writer.checkpoint(); err != nil {
			return err
		}
		if _, err := db.writer.pool.Exec(markZeroed); err != nil { // any write would do
			return err
		}
		if !bytes.Equal(saltAt(log, logSaltAt), before) {
			return nil
		}
	}
	return errBusy
}

// saltAt is nil past the end of the file.
func saltAt(log *os.File, offset int64) []byte {
	salt := make([]byte, saltSize)
	if _, err := log.ReadAt(salt, offset); err != nil {
		return nil
	}
	return salt
}

func zeroStaleFrames(log *os.File) error {
	header := make([]byte, logHeaderSize)
	if _, err := log.ReadAt(header, 0); err != nil {
		return err
	}
	current := header[logSaltAt:][:saltSize]
	frameSize := frameHeaderSize + int64(binary.BigEndian.Uint32(header[logPageSizeAt:]))
	offset := int64(logHeaderSize)
	for bytes.Equal(saltAt(log, offset+frameSaltAt), current) {
		offset += frameSize
	}
	chunk := make([]byte, chunkSize)
	for {
		n, err := log.ReadAt(chunk, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if isZero(chunk[:n]) { // frames are written in order, so none follows
			return nil
		}
		clear(chunk)
		if _, err := log.WriteAt(chunk[:n], offset); err != nil {
			return err
		}
		offset += int64(n)
	}
}

// extendLog appends zeros, which SQLite ignores, until the log has a size.
func (db *DB) extendLog(size int64) error {
	if info, err := os.Stat(db.path + "-wal"); err != nil || info.Size() >= size {
		return err
	}
	log, err := os.OpenFile(db.path+"-wal", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	return db.writer.commit(func(transaction) error {
		end, err := log.Seek(0, io.SeekEnd)
		zeros := make([]byte, chunkSize)
		for ; err == nil && end < size; end += int64(len(zeros)) {
			_, err = log.Write(zeros)
		}
		return err
	})
}

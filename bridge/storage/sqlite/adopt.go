package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// adopted stands in the column running for a record that may be another bridge's. No list shows it: only its key or id leads to it.
	adopted = "-1"
	// A pending key would pass for unused, since the record of its running call stays behind.
	adoptKeys = `INSERT OR IGNORE INTO main.entries
		SELECT name, key, CAST(replace(CAST(value AS TEXT), ' pending', '') AS BLOB), touched_ns, expires_ms, owner
		FROM common.entries WHERE name = 'idempotency' AND expires_ms > ? AND touched_ns < ?`
	// A key's value is a digest of 64 digits, a space and the id. No user's result is copied, since their deletion would miss it.
	adoptRecords = `INSERT OR IGNORE INTO main.calls SELECT id, owner, ` + adopted + `, expires_ms, record, result FROM common.calls
		WHERE expires_ms > ? AND running = 0 AND CAST(owner AS TEXT) IN ('anonymous', 'token', 'admin')
		AND id IN (SELECT substr(CAST(value AS TEXT), 66) FROM main.entries WHERE name = 'idempotency')`
)

// AdoptKeys copies, once, the idempotency keys that were stored in another state folder before a time, and their results.
// So a call that is repeated after an upgrade does not run again.
func (c *Calls) AdoptKeys(dir string, before time.Time) error {
	path, err := filepath.Abs(filepath.Join(dir, callsFileName))
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := c.writer.alone(func() error { return c.adopt(path, before) }); err != nil {
		return fmt.Errorf("the idempotency keys in %s cannot be copied: %w. To do without them, remove that file", path, err)
	}
	return nil
}

func (c *Calls) adopt(path string, before time.Time) error {
	pool := c.writer.pool
	var isDone bool
	if err := pool.QueryRow(`SELECT count(*) FROM secrets WHERE name = 'keys adopted'`).Scan(&isDone); err != nil || isDone {
		return err
	}
	if _, err := pool.Exec(`ATTACH ? AS common`, path); err != nil {
		return err
	}
	defer func() { _, _ = pool.Exec(`DETACH common`) }()
	now := time.Now().UnixMilli()
	return c.writer.commitMakingRoom(func(transaction) error {
		if _, err := pool.Exec(adoptKeys, now, before.UnixNano()); err != nil {
			return err
		}
		if _, err := pool.Exec(adoptRecords, now); err != nil {
			return err
		}
		_, err := pool.Exec(`INSERT OR IGNORE INTO main.secrets VALUES ('keys adopted', x'')`)
		return err
	})
}

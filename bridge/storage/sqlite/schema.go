package sqlite

import (
	"fmt"
)

// migrations holds at index n the step from version n to the next. A released step never changes: add another.
func migrations() []string {
	return []string{`
CREATE TABLE keys (
	id         INTEGER PRIMARY KEY,
	hash       BLOB NOT NULL UNIQUE CHECK (length(hash) = 32),
	name       TEXT NOT NULL,
	created_at INTEGER NOT NULL,
	expires_at INTEGER NOT NULL,
	toolsets   TEXT NOT NULL,
	roles      TEXT NOT NULL,
	org        TEXT NOT NULL,
	disabled   INTEGER NOT NULL
) STRICT;
CREATE TABLE used_fingerprints (fingerprint TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TABLE key_revision (revision INTEGER NOT NULL) STRICT;
INSERT INTO key_revision VALUES (0);
CREATE TRIGGER key_added AFTER INSERT ON keys BEGIN UPDATE key_revision SET revision = revision + 1; END;
CREATE TRIGGER key_changed AFTER UPDATE ON keys BEGIN UPDATE key_revision SET revision = revision + 1; END;
CREATE TRIGGER key_deleted AFTER DELETE ON keys BEGIN UPDATE key_revision SET revision = revision + 1; END;

CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;

CREATE TABLE entries (
	name       TEXT NOT NULL,
	key        BLOB NOT NULL,
	value      BLOB,
	touched_ns INTEGER NOT NULL,
	expires_ms INTEGER NOT NULL,
	PRIMARY KEY (name, key)
) STRICT;
CREATE INDEX entries_by_age ON entries (name, touched_ns);
CREATE INDEX entries_by_expiry ON entries (expires_ms);
`, `
ALTER TABLE entries ADD COLUMN owner TEXT NOT NULL DEFAULT '';
DROP INDEX entries_by_age;
DROP INDEX entries_by_expiry;
CREATE INDEX entries_by_owner ON entries (name, owner, touched_ns, expires_ms);
`}
}

// callMigrations is migrations for the file of calls.
func callMigrations() []string {
	return []string{`
CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
CREATE TABLE entries (
	name       TEXT NOT NULL,
	key        BLOB NOT NULL,
	value      BLOB,
	touched_ns INTEGER NOT NULL,
	expires_ms INTEGER NOT NULL,
	owner      TEXT NOT NULL,
	PRIMARY KEY (name, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX entries_by_owner ON entries (name, owner, touched_ns, expires_ms);
CREATE TABLE calls (
	id         TEXT PRIMARY KEY,
	owner      BLOB NOT NULL,
	running    INTEGER NOT NULL,
	expires_ms INTEGER NOT NULL,
	record     BLOB NOT NULL,
	result     BLOB
) STRICT;
`, `
CREATE INDEX calls_by_owner ON calls (owner);
`}
}

func (db *DB) migrate(steps []string) error {
	return db.writer.write(func(tx transaction) error {
		var version uint32
		if err := tx.queryRow(`PRAGMA user_version`).Scan(&version); err != nil {
			return err
		}
		if int(version) > len(steps) {
			return fmt.Errorf("a newer bridge wrote it, with schema version %d, and this one knows up to %d: upgrade the bridge",
				version, len(steps))
		}
		if version > 0 && int(version) < len(steps) {
			if err := db.keepCopy(version); err != nil {
				return err
			}
		}
		for done := int(version); done < len(steps); done++ {
			if _, err := tx.exec(fmt.Sprintf("%s;\nPRAGMA user_version = %d", steps[done], done+1)); err != nil {
				return fmt.Errorf("the upgrade to schema version %d failed, and nothing was changed: %w", done+1, err)
			}
		}
		return nil
	})
}

package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"time"

	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	selectEntry = `SELECT value FROM entries WHERE name = ? AND key = ? AND expires_ms > ?`
	// putEntry replaces only a value that has expired by the time in its last parameter.
	putEntry = `INSERT INTO entries (name, key, value, touched_ns, expires_ms, owner) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET value = excluded.value, touched_ns = excluded.touched_ns, expires_ms = excluded.expires_ms, owner = excluded.owner
		WHERE expires_ms <= ?`
	// sweepsPerFill is how often a table is swept while as many values are added as it may hold. A sweep reads it all.
	sweepsPerFill = 10
)

// Tables is a storage.Tables that outlasts the process. Between sweeps, a table may pass its limit by a tenth.
func (db *DB) Tables(name string, limit int) storage.Table {
	return table{DB: db, name: name, limit: limit, untilSweep: new(int)}.Of("")
}

type table struct {
	*DB
	name, owner string
	limit       int
	// untilSweep counts the values to add before the next sweep. Only a change uses it.
	untilSweep *int
}

func (t table) Of(owner string) storage.Table {
	t.owner = storage.Key(owner)[:16]
	return t
}

func (t table) Add(_ context.Context, key string, value []byte, ttl time.Duration) (existing []byte, err error) {
	err = t.writer.write(func(tx transaction) error {
		now := time.Now().UnixMilli()
		added, err := t.put(tx, key, value, ttl, now)
		existing = nil
		if !added && err == nil {
			existing, err = scanValue(tx.queryRow(selectEntry, t.name, []byte(key), now))
		}
		return err
	})
	return existing, err
}

func (t table) Set(_ context.Context, keys []string, value []byte, ttl time.Duration) error {
	return t.writer.write(func(tx transaction) error {
		for _, key := range keys {
			if _, err := t.put(tx, key, value, ttl, math.MaxInt64); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t table) put(tx transaction, key string, value []byte, ttl time.Duration, replaceBy int64) (bool, error) {
	now := time.Now()
	added, err := tx.exec(putEntry, t.name, []byte(key), value, now.UnixNano(), now.Add(ttl).UnixMilli(), t.owner, replaceBy)
	*t.untilSweep--
	if err != nil || *t.untilSweep > 0 {
		return added, err
	}
	*t.untilSweep = t.limit / sweepsPerFill
	return added, t.sweep(tx)
}

// sweep drops what has expired, and then the oldest values of the owners who have more than their part of the limit.
func (t table) sweep(tx transaction) error {
	if _, err := tx.exec(`DELETE FROM entries WHERE name = ? AND expires_ms <= ?`, t.name, time.Now().UnixMilli()); err != nil {
		return err
	}
	const largestFirst = `SELECT json_group_array(json_object('Owner', owner, 'Count', n)), coalesce(sum(n), 0) FROM
		(SELECT owner, count(*) AS n FROM entries WHERE name = ? GROUP BY owner ORDER BY n DESC, min(touched_ns))`
	var text []byte
	var total int
	if err := tx.queryRow(largestFirst, t.name).Scan(&text, &total); err != nil || total <= t.limit {
		return err
	}
	var holdings []struct {
		Owner string
		Count int
	}
	err := rawjson.Unmarshal(text, &holdings)
	for i := 0; err == nil && total > t.limit; i++ {
		surplus := min(total-t.limit, holdings[i].Count-t.limit/len(holdings))
		_, err = tx.exec(`DELETE FROM entries WHERE name = ?1 AND key IN
			(SELECT key FROM entries WHERE name = ?1 AND owner = ?2 ORDER BY touched_ns LIMIT ?3)`, t.name, holdings[i].Owner, surplus)
		total -= surplus
	}
	return err
}

func (t table) Swap(_ context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	const unchanged = ` WHERE name = ? AND key = ? AND value = ? AND expires_ms > ?`
	now := time.Now()
	if value == nil {
		return t.writer.exec(`DELETE FROM entries`+unchanged, t.name, []byte(key), old, now.UnixMilli())
	}
	return t.writer.exec(`UPDATE entries SET value = ?, touched_ns = ?, expires_ms = ?`+unchanged,
		value, now.UnixNano(), now.Add(ttl).UnixMilli(), t.name, []byte(key), old, now.UnixMilli())
}

func (t table) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := scanValue(t.reader.queryRow(ctx, selectEntry, t.name, []byte(key), time.Now().UnixMilli()))
	return value, t.writer.failed(err)
}

func (t table) Take(_ context.Context, key string) (value []byte, err error) {
	err = t.writer.write(func(tx transaction) (err error) {
		const take = `DELETE FROM entries WHERE name = ? AND key = ? AND expires_ms > ? RETURNING value`
		value, err = scanValue(tx.queryRow(take, t.name, []byte(key), time.Now().UnixMilli()))
		return err
	})
	if err != nil {
		return nil, err
	}
	return value, nil
}

func (t table) Renew(_ context.Context, key string, ttl time.Duration) error {
	now := time.Now()
	const renew = `UPDATE entries SET touched_ns = ?, expires_ms = ? WHERE name = ? AND key = ? AND expires_ms > ?`
	_, err := t.writer.exec(renew, now.UnixNano(), now.Add(ttl).UnixMilli(), t.name, []byte(key), now.UnixMilli())
	return err
}

func (t table) Clear(ctx context.Context) error {
	// In parts, so that each fits the room that the log has on a full disk.
	const part = `DELETE FROM entries WHERE name = ?1 AND key IN (SELECT key FROM entries WHERE name = ?1 AND owner = ?2 LIMIT 200)`
	for {
		removed, err := t.writer.exec(part, t.name, t.owner)
		if err != nil {
			return err
		}
		if !removed {
			return t.Scrub(ctx)
		}
	}
}

// scanValue returns nil only when there is no row, so an empty value still counts as there.
func scanValue(row *sql.Row) ([]byte, error) {
	var value []byte
	if err := row.Scan(&value); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return append([]byte{}, value...), nil
}

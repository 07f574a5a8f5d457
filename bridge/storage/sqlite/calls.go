package sqlite

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/jobs"
	"mcpbridge/bridge/storage/presence"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	callsFileName = "calls.db"
	// A commit outlasts the process at once, and a power cut after StartRecovery's next checkpoint.
	syncAtCheckpoints = "_pragma=synchronous(NORMAL)&_pragma=wal_autocheckpoint(32768)&_pragma=journal_size_limit(83886080)" +
		"&_pragma=cache_size(-16384)"
	// runPrefix starts the names of the markers that say which bridges are running on a folder.
	runPrefix    = "run-"
	recoverEvery = 250 * time.Millisecond
	// expireEvery is how often the calls of earlier runs are looked through. A run drops its own when they expire.
	expireEvery = 10 * time.Minute
)

// Calls is the jobs.Archive of a state folder, which several bridges may share. It is safe for concurrent use.
type Calls struct {
	*DB
	// Run is this bridge's id. It is new at each start.
	Run cluster.Node

	dir        string
	marker     *presence.Marker
	open       context.Context
	stop       context.CancelFunc
	recovering sync.WaitGroup
}

// OpenCalls opens the calls of a state folder.
func OpenCalls(dir string) (*Calls, error) {
	db, err := open(dir, callsFileName, syncAtCheckpoints, callMigrations())
	if err != nil {
		return nil, err
	}
	db.reserveForLargestResult()
	marker, err := presence.Announce(dir, runPrefix)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	open, stop := context.WithCancel(context.Background())
	return &Calls{DB: db, Run: cluster.Node(marker.ID), dir: dir, marker: marker, open: open, stop: stop}, nil
}

// reserveForLargestResult gives the log the room to overwrite any result of an earlier run. This run's have made their own.
func (db *DB) reserveForLargestResult() {
	_ = db.writer.alone(func() error { // Check reports a fault
		var largest int64
		if err := db.reader.pool.QueryRow(`SELECT coalesce(max(length(result)), 0) FROM calls`).Scan(&largest); err != nil {
			return err
		}
		db.logSize = logReserve + largest
		return db.reserve()
	})
}

// StartRecovery fails the calls of the bridges that have stopped, now and until Close, and hands their results to the runner.
// It also saves again what could not be saved.
func (c *Calls) StartRecovery(runner *jobs.Runner) {
	c.failOrphans(runner)
	c.recovering.Go(func() {
		var expired time.Time
		inherited := inheritance{calls: c, runner: runner}
		for ticks := time.Tick(recoverEvery); wait.For(c.open, ticks) == nil; {
			c.failOrphans(runner)
			runner.RetryUnsaved(c.open, false)
			inherited.update()
			runner.DeleteEvicted(c.open)
			_, err := c.reader.pool.Exec("PRAGMA wal_checkpoint(PASSIVE)") // beside the writer, which need not wait for the disk
			_ = c.writer.failed(err)
			if time.Since(expired) > expireEvery {
				expired = time.Now()
				_, _ = c.writer.exec(`DELETE FROM calls WHERE expires_ms <= ?`, expired.UnixMilli()) // the next round tries again
			}
		}
		runner.RetryUnsaved(context.Background(), false)
	})
}

func (c *Calls) failOrphans(runner *jobs.Runner) {
	for _, departed := range presence.Departed(c.dir, runPrefix) {
		if runner.FailOrphans(c.open, departed.ID) == nil {
			departed.Remove()
		} else {
			departed.Leave()
		}
	}
}

// Close leaves it to the next bridge to fail any call whose ending has not been saved.
func (c *Calls) Close() {
	c.stop()
	c.recovering.Wait()
	_ = c.DB.Close() // all that was written has been committed
	c.marker.Leave()
}

// Save implements jobs.Archive.
func (c *Calls) Save(_ context.Context, record *jobs.Record, ttl time.Duration) error {
	const save = `INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET running = excluded.running, expires_ms = excluded.expires_ms, record = excluded.record, result = excluded.result`
	_, err := c.writer.exec(save,
		record.ID, []byte(record.Owner), !record.Status.Ended(), time.Now().Add(ttl).UnixMilli(), rawjson.Marshal(record), record.Result)
	return err
}

// Delete implements jobs.Archive.
func (c *Calls) Delete(_ context.Context, _, id string) error {
	_, err := c.writer.exec(`DELETE FROM calls WHERE id = ?`, id)
	return err
}

// Erase removes every record of an owner, of any run and expired or not, and leaves none of their bytes in the files.
func (c *Calls) Erase(ctx context.Context, owner string) error {
	ids, err := column[string](ctx, c.reader, `SELECT id FROM calls WHERE owner = ?`, []byte(owner))
	if err != nil {
		return c.writer.failed(err)
	}
	for _, id := range ids { // one by one, so that each fits the room that the log has on a full disk
		if err := c.Delete(ctx, owner, id); err != nil {
			return err
		}
	}
	return c.Scrub(ctx)
}

// Settle implements jobs.Archive. A running bridge holds its marker, so it is never taken for dead.
func (c *Calls) Settle(context.Context, string, bool) (bool, error) { return true, nil }

// Load implements jobs.Archive.
func (c *Calls) Load(ctx context.Context, id string) (*jobs.Record, error) {
	records, err := c.records(ctx, `SELECT record, result FROM calls WHERE expires_ms > ? AND id = ?`, id)
	return cmp.Or(records...), err
}

const (
	othersCalls = `SELECT record, NULL FROM calls WHERE expires_ms > ? AND running != ` + adopted + `
		AND (id < ?2 || '.' OR id > ?2 || '/')`
	ownersCalls = othersCalls + ` AND owner = ?3`
)

// List implements jobs.Archive. It leaves out this bridge's own jobs, which the runner has in memory.
func (c *Calls) List(ctx context.Context, owner string) ([]*jobs.Record, error) {
	if owner == jobs.Everybody {
		return c.records(ctx, othersCalls, string(c.Run))
	}
	return c.records(ctx, ownersCalls, string(c.Run), []byte(owner))
}

// Running implements jobs.Archive.
func (c *Calls) Running(ctx context.Context, node string) ([]*jobs.Record, error) {
	const running = `SELECT record, NULL FROM calls WHERE expires_ms > ? AND id BETWEEN ?2 || '.' AND ?2 || '/' AND running = 1`
	return c.records(ctx, running, node)
}

// records runs a query whose first parameter is the time.
func (c *Calls) records(ctx context.Context, query string, arguments ...any) (records []*jobs.Record, err error) {
	defer func() { err = c.writer.failed(err) }()
	rows, err := c.reader.query(ctx, query, append([]any{time.Now().UnixMilli()}, arguments...)...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var text []byte
		record := &jobs.Record{}
		if err := rows.Scan(&text, &record.Result); err != nil {
			return nil, err
		}
		if err := rawjson.Unmarshal(text, record); err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, rows.Err()
}

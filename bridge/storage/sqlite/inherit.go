package sqlite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/jobs"
)

// inheritance hands a runner the results of each bridge that has stopped, once. It is for one goroutine.
type inheritance struct {
	calls  *Calls
	runner *jobs.Runner
	// handed has the runs whose results the runner has been given, for as long as any of those is stored.
	handed map[string]bool
}

// update tries again at its next call if it fails.
func (h *inheritance) update() {
	runs, err := h.calls.runs()
	if err != nil {
		return
	}
	handed := map[string]bool{}
	for _, run := range runs {
		handed[run] = h.handed[run]
		if !handed[run] && h.calls.hasStopped(run) {
			handed[run] = h.hand(run) == nil
		}
	}
	h.handed = handed
}

// hand gives the runner all of a run's results or none, so that a second try counts none twice.
func (h *inheritance) hand(run string) error {
	results, err := h.calls.resultsOf(run)
	if err != nil {
		return err
	}
	for _, stored := range results {
		h.runner.Inherit(stored)
	}
	return nil
}

// runs lists the runs that have calls, with one step through the index for each. The one that began first is first.
func (c *Calls) runs() ([]string, error) {
	const firstIDs = `WITH RECURSIVE firsts(id) AS (
			SELECT min(id) FROM calls
			UNION ALL
			SELECT (SELECT min(id) FROM calls WHERE id > max(firsts.id, substr(firsts.id, 1, instr(firsts.id, '.') - 1) || '/'))
			FROM firsts WHERE id IS NOT NULL
		) SELECT id FROM firsts WHERE id IS NOT NULL ORDER BY substr(id, instr(id, '.'))`
	ids, err := column[string](c.open, c.reader, firstIDs)
	for i, id := range ids {
		ids[i] = cluster.NodeOf(id)
	}
	return ids, err
}

// hasStopped reports whether a run's marker is gone, as it is once its unfinished calls have been failed.
func (c *Calls) hasStopped(run string) bool {
	_, err := os.Stat(filepath.Join(c.dir, runPrefix+run))
	return run != string(c.Run) && errors.Is(err, fs.ErrNotExist)
}

// resultsOf describes a run's results, oldest first.
func (c *Calls) resultsOf(run string) (results []jobs.Stored, err error) {
	const ended = `SELECT id, owner, coalesce(CAST(record AS TEXT) ->> 'Group', ''), coalesce(length(result), length(record)), expires_ms
		FROM calls WHERE id BETWEEN ?1 || '.' AND ?1 || '/' AND running != 1 ORDER BY id`
	rows, err := c.reader.query(c.open, ended, run)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var stored jobs.Stored
		var expires int64
		if err := rows.Scan(&stored.ID, &stored.Owner, &stored.Group, &stored.Size, &expires); err != nil {
			return nil, err
		}
		stored.Expires = time.UnixMilli(expires)
		results = append(results, stored)
	}
	return results, rows.Err()
}

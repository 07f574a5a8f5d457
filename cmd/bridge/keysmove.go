package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/storage/sqlite"
)

// keyMove lists the fingerprints of the state folder's keys by what became of them.
type keyMove struct {
	Copied []string `json:"copied"`
	// Disabled were in Redis already, and have since been disabled in the state folder.
	Disabled  []string `json:"disabled"`
	Unchanged []string `json:"unchanged"`
	// Skipped have been deleted in Redis, or another key there has had their fingerprint.
	Skipped []string `json:"skipped"`
}

func moveKeys(task keyTask) error {
	if task.settings.Redis.URL == "" {
		return errors.New("there is no Redis to move the keys to: name one with --redis")
	}
	database, err := sqlite.Open(task.settings.StateDir)
	if err != nil {
		return err
	}
	defer func() { _ = database.Close() }()
	local, err := database.Keys().List(task.Context())
	if err != nil {
		return err
	}
	if len(local) == 0 {
		return fmt.Errorf("%s holds no keys: name the folder that does with --state-dir", task.settings.StateDir)
	}
	move, err := copyKeys(task.Context(), local, task.store)
	if err != nil {
		return fmt.Errorf("stopped after copying %d of %d keys, and it is safe to run again: %w", len(move.Copied), len(local), err)
	}
	time.Sleep(watch.Lag)
	text := fmt.Sprintf("Copied %d of %d keys from %s to Redis; %d were there already. The folder keeps its own copy.\n",
		len(move.Copied), len(local), task.settings.StateDir, len(move.Unchanged)+len(move.Disabled))
	for _, fingerprint := range move.Disabled {
		text += fmt.Sprintf("Disabled key %s in Redis, as it is in the folder.\n", fingerprint)
	}
	for _, fingerprint := range move.Skipped {
		text += fmt.Sprintf("Skipped key %s: it was deleted in Redis, or another key there has had its fingerprint. "+
			"Create a new one if it is needed.\n", fingerprint)
	}
	return task.print(move, text)
}

// copyKeys never brings back a key that the target has disabled or deleted.
func copyKeys(ctx context.Context, local []keys.Key, target keys.Store) (move keyMove, err error) {
	move = keyMove{[]string{}, []string{}, []string{}, []string{}}
	shared, err := target.List(ctx)
	if err != nil {
		return move, err
	}
	disabled := map[keys.Hash]bool{}
	for _, key := range shared {
		disabled[key.Hash] = key.Disabled
	}
	for _, key := range local {
		outcome := &move.Unchanged
		if ended, there := disabled[key.Hash]; !there {
			outcome, err = &move.Copied, target.Add(ctx, key)
		} else if key.Disabled && !ended {
			outcome, err = &move.Disabled, target.Disable(ctx, key.Hash)
		}
		if errors.Is(err, keys.ErrTaken) {
			outcome, err = &move.Skipped, nil
		}
		if err != nil {
			return move, err
		}
		*outcome = append(*outcome, key.Hash.Fingerprint())
	}
	return move, nil
}

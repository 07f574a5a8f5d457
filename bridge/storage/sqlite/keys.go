package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"mcpbridge/bridge/access/keys"
)

const keyColumns = "hash, name, created_at, expires_at, toolsets, roles, org, disabled"

// Keys returns the store of API keys.
func (db *DB) Keys() keys.Store { return keyStore{db} }

type keyStore struct{ *DB }

func (s keyStore) Add(_ context.Context, key keys.Key) error {
	// JSON keeps null (all toolsets) apart from [] (none). A list of strings always encodes.
	toolsets, _ := json.Marshal(key.Toolsets)
	roles, _ := json.Marshal(key.Roles)
	return s.writer.write(func(tx transaction) error {
		var count int
		if err := tx.queryRow(`SELECT count(*) FROM keys`).Scan(&count); err != nil {
			return err
		}
		if count >= keys.MaxKeys {
			return keys.ErrFull
		}
		const claim = `INSERT INTO used_fingerprints VALUES (?) ON CONFLICT DO NOTHING RETURNING 1`
		err := tx.queryRow(claim, key.Hash.Fingerprint()).Scan(new(int))
		if errors.Is(err, sql.ErrNoRows) {
			return keys.ErrTaken
		}
		if err != nil {
			return err
		}
		_, err = tx.exec(`INSERT INTO keys (`+keyColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			key.Hash[:], key.Name, key.CreatedAt, key.ExpiresAt, string(toolsets), string(roles), key.Org, key.Disabled)
		return err
	})
}

func (s keyStore) List(ctx context.Context) (list []keys.Key, err error) {
	defer func() { err = s.writer.failed(err) }()
	rows, err := s.reader.query(ctx, `SELECT `+keyColumns+` FROM keys ORDER BY id`)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var key keys.Key
		var hash, toolsets, roles []byte
		err := rows.Scan(&hash, &key.Name, &key.CreatedAt, &key.ExpiresAt, &toolsets, &roles, &key.Org, &key.Disabled)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(json.Unmarshal(toolsets, &key.Toolsets), json.Unmarshal(roles, &key.Roles)); err != nil {
			return nil, err
		}
		copy(key.Hash[:], hash)
		list = append(list, key)
	}
	return list, rows.Err()
}

func (s keyStore) Disable(_ context.Context, hash keys.Hash) error {
	_, err := s.writer.exec(`UPDATE keys SET disabled = 1 WHERE hash = ?`, hash[:])
	return err
}

func (s keyStore) Delete(_ context.Context, hash keys.Hash) error {
	_, err := s.writer.exec(`DELETE FROM keys WHERE hash = ?`, hash[:])
	return err
}

func (s keyStore) Revision(ctx context.Context) (revision int64, err error) {
	err = s.reader.queryRow(ctx, `SELECT revision FROM key_revision`).Scan(&revision)
	return revision, s.writer.failed(err)
}

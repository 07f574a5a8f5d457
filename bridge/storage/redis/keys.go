package redis

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/redis/go-redis/v9"

	"mcpbridge/bridge/access/keys"
)

// The scripts take the terms by hash, the hashes in order, the disabled ones, the used fingerprints and the revision.
// Their first arguments are the next revision and a key's hash.
const (
	addKeyLua = `
if redis.call('HLEN', KEYS[1]) >= tonumber(ARGV[6]) then return 'full' end
if redis.call('SADD', KEYS[4], ARGV[3]) == 0 then return 'taken' end
redis.call('HSET', KEYS[1], ARGV[2], ARGV[4])
redis.call('RPUSH', KEYS[2], ARGV[2])
if ARGV[5] == '1' then redis.call('SADD', KEYS[3], ARGV[2]) end
return redis.call('SET', KEYS[5], ARGV[1])
`
	disableKeyLua = evenWhenFull + `
if redis.call('HEXISTS', KEYS[1], ARGV[2]) == 0 then return false end
redis.call('SADD', KEYS[3], ARGV[2])
return redis.call('SET', KEYS[5], ARGV[1])
`
	deleteKeyLua = evenWhenFull + `
if redis.call('HDEL', KEYS[1], ARGV[2]) == 0 then return false end
redis.call('LREM', KEYS[2], 1, ARGV[2])
redis.call('SREM', KEYS[3], ARGV[2])
return redis.call('SET', KEYS[5], ARGV[1])
`
	// A full Redis refuses a transaction, even one that only reads. This gives each key's hash, terms and whether it is disabled.
	listKeysLua = readOnly + `
local list = {}
for _, hash in ipairs(redis.call('LRANGE', KEYS[2], 0, -1)) do
  table.insert(list, hash)
  table.insert(list, redis.call('HGET', KEYS[1], hash) or '')
  table.insert(list, tostring(redis.call('SISMEMBER', KEYS[3], hash)))
end
return list
`
)

// keyStore draws each revision at random. A counter would repeat itself after Redis lost data, and a Ring would miss the loss.
type keyStore struct {
	redis                                  *redis.Client
	terms, order, disabled, used, revision string
}

// storedTerms is a key as Redis holds it. Null toolsets (all) stay apart from [] (none).
type storedTerms struct {
	Name      string   `json:"name"`
	CreatedAt int64    `json:"createdAt"`
	ExpiresAt int64    `json:"expiresAt"`
	Toolsets  []string `json:"toolsets"`
	Roles     []string `json:"roles"`
	Org       string   `json:"org"`
}

// Keys returns the cluster's store of API keys.
func (c *Cluster) Keys() keys.Store {
	return keyStore{c.redis, c.key("keys:terms"), c.key("keys:order"), c.key("keys:disabled"), c.key("keys:used"), c.key("keys:revision")}
}

func (s keyStore) write(ctx context.Context, script string, hash keys.Hash, more ...any) (outcome string, err error) {
	arguments := append([]any{rand.Int64(), hex.EncodeToString(hash[:])}, more...)
	outcome, err = s.redis.Eval(ctx, script, []string{s.terms, s.order, s.disabled, s.used, s.revision}, arguments...).Text()
	return outcome, unavailable(err)
}

func (s keyStore) Add(ctx context.Context, key keys.Key) error {
	// Strings and numbers always encode.
	terms, _ := json.Marshal(storedTerms{key.Name, key.CreatedAt, key.ExpiresAt, key.Toolsets, key.Roles, key.Org})
	outcome, err := s.write(ctx, addKeyLua, key.Hash, key.Hash.Fingerprint(), terms, key.Disabled, keys.MaxKeys)
	switch outcome {
	case "full":
		return keys.ErrFull
	case "taken":
		return keys.ErrTaken
	}
	return err
}

func (s keyStore) List(ctx context.Context) (list []keys.Key, err error) {
	fields, err := s.redis.Eval(ctx, listKeysLua, []string{s.terms, s.order, s.disabled}).StringSlice()
	if err != nil {
		return nil, unavailable(err)
	}
	for row := range slices.Chunk(fields, 3) {
		digits, terms, disabled := row[0], row[1], row[2]
		var key keys.Key
		var stored storedTerms
		hash, err := hex.DecodeString(digits)
		copy(key.Hash[:], hash)
		if err := errors.Join(err, json.Unmarshal([]byte(terms), &stored)); err != nil {
			return nil, fmt.Errorf("key %s is damaged in Redis: %w", key.Hash.Fingerprint(), err)
		}
		key.Terms = keys.Terms{
			Name: stored.Name, ExpiresAt: stored.ExpiresAt,
			Toolsets: stored.Toolsets, Roles: stored.Roles, Org: stored.Org,
		}
		key.CreatedAt = stored.CreatedAt
		key.Disabled = disabled == "1"
		list = append(list, key)
	}
	return list, nil
}

func (s keyStore) Disable(ctx context.Context, hash keys.Hash) error {
	_, err := s.write(ctx, disableKeyLua, hash)
	return err
}

func (s keyStore) Delete(ctx context.Context, hash keys.Hash) error {
	_, err := s.write(ctx, deleteKeyLua, hash)
	return err
}

func (s keyStore) Revision(ctx context.Context) (int64, error) {
	revision, err := s.redis.Get(ctx, s.revision).Int64()
	if errors.Is(err, redis.Nil) { // an empty Redis gets a revision of its own too
		revision = rand.Int64()
		err = s.redis.SetNX(ctx, s.revision, revision, 0).Err()
	}
	return revision, unavailable(err)
}

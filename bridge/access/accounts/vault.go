package accounts

import (
	"bytes"
	"context"
	"crypto/rand"
	"maps"
	"time"

	"mcpbridge/bridge/access/seal"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wait"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	maxOwners = 1_000_000
	// unusedFor is how long an owner's accounts are kept after the last was connected or refreshed.
	unusedFor = 365 * 24 * time.Hour
)

// Database keeps the accounts.
type Database interface {
	Secret(ctx context.Context, name string) ([]byte, error)
	Tables(name string, limit int) storage.Table
	// Scrub leaves nothing readable of the values that have been removed or replaced.
	Scrub(ctx context.Context) error
}

// account is one owner's at one server. Its JSON is a stored format.
type account struct {
	// SignIn is new at each sign-in.
	SignIn    string    `json:"signIn"`
	Access    string    `json:"access"`
	Refresh   string    `json:"refresh,omitzero"`
	Expires   time.Time `json:"expires,omitzero"`
	Scopes    []string  `json:"scopes,omitzero"`
	Client    client    `json:"client"`
	Resource  string    `json:"resource"`
	TokenURL  string    `json:"tokenUrl"`
	RevokeURL string    `json:"revokeUrl,omitzero"`
	ServerURL string    `json:"serverUrl,omitzero"`
	// Server is its server's name, by which it is found after a change of the URL. An earlier release has left it empty.
	Server string `json:"server,omitzero"`
	// Secrets are in an account of their own, whose SignIn is new at each change. Renewed is when it was last written.
	Secrets map[string]string `json:"secrets,omitzero"`
	Renewed time.Time         `json:"renewed,omitzero"`
}

// vault keeps accounts and registrations encrypted. Each owner has one record, so that all of theirs can be removed at once.
type vault struct {
	database                Database
	sealer                  *seal.Sealer
	records, clients, locks storage.Table
}

func openVault(database Database, key string) (*vault, error) {
	secret, err := database.Secret(context.Background(), "accounts")
	if err != nil {
		return nil, err
	}
	return &vault{
		database: database, sealer: seal.New(append(secret, key...)), records: database.Tables("accounts", maxOwners),
		clients: database.Tables("account-clients", 10_000), locks: database.Tables("account-locks", 100_000),
	}, nil
}

// accountName has the server's URL in it, so that nothing goes to another address than it was given for.
type accountName string

func tokensOf(server *config.Server) accountName {
	return accountName(storage.Key(server.Name, server.URL))
}

func secretsOf(server *config.Server) accountName { return "secrets " + tokensOf(server) }

func (v *vault) open(use string, sealed []byte, into any) {
	if plain, err := v.sealer.Open(use, string(sealed)); err == nil { // otherwise it is forged, or of another key
		_ = rawjson.Unmarshal(plain, into)
	}
}

func (v *vault) seal(use string, value any) []byte {
	return []byte(v.sealer.Seal(use, rawjson.Marshal(value), time.Time{}))
}

// openRecord returns the accounts that this key opens, and the rest of the record, which is a stored format:
// one sealed line for each key that has written to it. So a start with a wrong key overwrites nothing.
func (v *vault) openRecord(owner string, record []byte) (all map[accountName]account, otherLines [][]byte) {
	all = map[accountName]account{}
	for line := range bytes.FieldsSeq(record) {
		plain, err := v.sealer.Open("accounts "+owner, string(line))
		if err != nil || rawjson.Unmarshal(plain, &all) != nil {
			otherLines = append(otherLines, line)
		}
	}
	return all, otherLines
}

func (v *vault) getAll(ctx context.Context, owner string) (map[accountName]account, error) {
	record, err := v.records.Get(ctx, storage.Key(owner))
	all, _ := v.openRecord(owner, record)
	return all, err
}

func (v *vault) get(ctx context.Context, owner string, name accountName) (account, error) {
	all, err := v.getAll(ctx, owner)
	return all[name], err
}

// change edits an owner's account. edit may run more than once.
func (v *vault) change(ctx context.Context, owner string, name accountName, edit func(*account)) error {
	return v.changeAll(ctx, owner, func(all map[accountName]account) {
		edited := all[name]
		edit(&edited)
		all[name] = edited
	})
}

// take removes an owner's accounts at a server, with those for its earlier URLs, and returns them.
func (v *vault) take(ctx context.Context, owner string, server *config.Server) (removed []account, _ error) {
	err := v.changeAll(ctx, owner, func(all map[accountName]account) {
		removed = nil
		for name, held := range all {
			if name == tokensOf(server) || name == secretsOf(server) || held.Server == server.Name {
				removed = append(removed, held)
				delete(all, name)
			}
		}
	})
	return removed, err
}

func (v *vault) changeAll(ctx context.Context, owner string, edit func(map[accountName]account)) error {
	return storage.Update(ctx, v.records.Of(owner), storage.Key(owner), unusedFor, func(record []byte) ([]byte, error) {
		all, otherLines := v.openRecord(owner, record)
		edit(all)
		maps.DeleteFunc(all, func(_ accountName, a account) bool { return a.Access == "" && a.Scopes == nil && len(a.Secrets) == 0 })
		return bytes.Join(append(otherLines, v.seal("accounts "+owner, all)), []byte("\n")), nil
	})
}

// takeAll removes an owner's accounts under every key, and returns those that this key opens.
func (v *vault) takeAll(ctx context.Context, owner string) (map[accountName]account, error) {
	record, err := v.records.Take(ctx, storage.Key(owner))
	if err != nil {
		return nil, err
	}
	all, _ := v.openRecord(owner, record)
	return all, v.database.Scrub(ctx)
}

// lock waits for a lock that holds across all nodes.
func (v *vault) lock(ctx context.Context, name string) (unlock func(), _ error) {
	for {
		holder, err := v.locks.Add(ctx, name, []byte{}, lockTTL)
		if err != nil {
			return nil, err
		}
		if holder == nil {
			return func() { _, _ = v.locks.Take(context.WithoutCancel(ctx), name) }, nil // it expires in any case
		}
		if err := wait.Sleep(ctx, pollEvery); err != nil {
			return nil, err
		}
	}
}

// noteRefusal tells the calls that wait for a sign-in, on any node, that the user has turned it down.
func (v *vault) noteRefusal(ctx context.Context, owner string, server *config.Server) {
	_ = v.locks.Set(ctx, []string{refusalKey(owner, server)}, []byte(rand.Text()), attemptTTL) // else they time out
}

// latestRefusal changes with each noteRefusal. It is empty if there has been none for a while.
func (v *vault) latestRefusal(ctx context.Context, owner string, server *config.Server) string {
	mark, _ := v.locks.Get(ctx, refusalKey(owner, server))
	return string(mark)
}

func refusalKey(owner string, server *config.Server) string {
	return storage.Key("refusal", owner, string(tokensOf(server)))
}

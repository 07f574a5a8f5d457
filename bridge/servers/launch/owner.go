// Package launch works out what a server's process is started with, and takes one start through its handshake.
package launch

import (
	"context"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

// Owner is a caller, as far as the choice of a process depends on it.
type Owner struct {
	// Claimant's name is the principal's.
	Claimant share.Claimant
	User     config.User
	// OnePerson is set unless several people may be this principal.
	OnePerson bool
	// Conversation names the handshake session or event connection, uniquely among principals.
	Conversation string
	// Revoked, unless nil, ends when one person's credential is revoked.
	Revoked context.Context

	// Hello is how the caller has introduced itself. A session's process opens in the same way.
	Hello upstream.Hello
	// Session is set for a handshake session.
	Session upstream.Session
}

// Key tells a server's processes apart. It is zero for one that is shared, or that only lists.
type Key struct {
	// Owner names the user or session. It outlasts a change of one person's values, so that their subscriptions do too.
	Owner string
	// Values is a digest of the headers and claims that the process is started with, or is empty.
	Values string
}

// KeyFor names the process that serves an owner. owner may be nil for a shared server.
func KeyFor(server *config.Server, owner *Owner) (Key, error) {
	switch {
	case server.Scope == config.ScopeShared:
		return Key{}, nil
	case server.Scope == config.ScopeSession && (owner.Conversation != "" || !server.ManyUsers):
		return Key{Owner: owner.Conversation}, nil
	case !server.TakesCredentials():
		return Key{Owner: owner.Claimant.Name}, nil
	}
	values, err := valuesFor(server, owner)
	if err != nil {
		return Key{}, err
	}
	key := Key{Owner: owner.Claimant.Name, Values: storage.Key(string(rawjson.Marshal(values)))}
	if !owner.OnePerson { // each set of values may be another person's
		key.Owner += "\x00" + key.Values
	}
	return key, nil
}

func valuesFor(server *config.Server, owner *Owner) (config.Values, error) {
	values, err := server.ValuesFor(owner.User)
	if err != nil {
		return nil, fault.New(fault.BadRequest, "%v", err)
	}
	return values, nil
}

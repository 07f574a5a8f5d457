package launch

import (
	"context"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/upstream"
)

// Accounts supplies what a user's launch needs. It is all that the servers know of accounts.
type Accounts interface {
	// Supply fails with fault.SignInRequired if the user lacks what the server needs. user is empty for a process that is nobody's.
	Supply(ctx context.Context, server *config.Server, user string) (Account, error)
}

// Account is a user's at one server, as it stood at a launch. It is zero for a server that needs none.
type Account struct {
	// Secrets are by their names.
	Secrets map[string]string
	// Tokens is set for a remote server.
	Tokens upstream.Account
	// IsCurrent, if set, reports whether the user still has these secrets.
	IsCurrent func(context.Context) (bool, error)
}

// WithAccounts returns a Starter that gives each request its account. It goes before admission, so that a user who has none evicts nobody.
func WithAccounts(accounts Accounts, next Starter) Starter { return supplier{accounts, next} }

type supplier struct {
	accounts Accounts
	next     Starter
}

func (s supplier) Start(ctx context.Context, request Request) (_ *Process, err error) {
	request.Account, err = s.accounts.Supply(ctx, request.Plan.Server, request.Plan.User)
	if err != nil {
		return nil, err
	}
	return s.next.Start(ctx, request)
}

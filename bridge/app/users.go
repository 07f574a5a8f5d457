package app

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/files"
	"mcpbridge/bridge/observe/audit"
	"mcpbridge/bridge/users"
	"mcpbridge/bridge/wire/fault"
)

func (a *App) newAffinity() *cluster.Affinity {
	return cluster.NewAffinity(cluster.Options{
		Node: a.Node, Tables: a.Storage.Tables, Members: a.Storage.Members, Settings: a.Directory.Settings,
		// The supervisor is made later.
		EndProcesses: func(ctx context.Context, user string) error { return a.supervisor.EndProcessesOf(ctx, user) },
	})
}

func (a *App) newFolders(settings *config.Settings) *users.Folders {
	return &users.Folders{
		Directory: a.Directory, Store: files.NewStore(settings.UsersDir, files.Limits(settings.FileLimits)),
		// The supervisor is made later.
		EndProcesses: func(ctx context.Context, owner string) error { return a.supervisor.EndProcessesOf(ctx, owner) },
	}
}

// openUsers lists all that the bridge keeps for a user.
func (a *App) openUsers(settings *config.Settings, folders *users.Folders) error {
	a.Users = &users.Users{Directory: a.Directory, Folders: folders, InCluster: a.Node != "", Record: a.recordDeletion}
	a.Users.Holdings = []users.Holding{
		{Kind: "accounts", Find: a.accountsOf, Remove: a.Accounts.DisconnectAll},
		{Kind: "processes", Find: a.processesOf, Remove: a.endProcesses},
		{Remove: a.Links.Erase},
		{IsData: true, Remove: a.Activity.Erase},
		{Kind: "calls", IsData: true, Find: a.callsOf, Remove: a.eraseCalls},
		{Kind: "calls", IsData: true, Find: a.tasksOf, Remove: a.Tasks.Erase},
		{IsData: true, Remove: a.Router.ForgetLinks},
		folders.Holding(),
	}
	if !settings.Auth.UserTokens {
		return nil
	}
	database, err := a.Database()
	if err != nil {
		return err
	}
	a.Users.Deletions = users.FollowDeletions(database.Tables, a.Log, a.forgetUser)
	return nil
}

// recordDeletion never holds a deletion up, as a ledger that cannot be written does a call.
func (a *App) recordDeletion(request users.Request, err error) {
	entry := audit.Entry{
		Principal: request.User.ID, Org: request.User.Org, Actor: request.By.ID, Method: "users/delete", Decision: "allow", Outcome: "ok",
	}
	if request.WithData {
		entry.Method = "users/erase"
	}
	if err != nil {
		entry.Outcome = string(fault.From(err).Code)
	}
	if fault.Is(err, fault.Forbidden) || fault.Is(err, fault.RateLimited) {
		entry.Decision = "deny"
	}
	a.Log.Info("a user's deletion", "user", request.User.Label(), "by", request.By.ID, "data", request.WithData, "outcome", entry.Outcome)
	if a.Ledger != nil {
		_ = a.Ledger.Append(entry) // it logs its own failure
	}
}

func (a *App) accountsOf(ctx context.Context, owner string) ([]users.Thing, error) {
	servers, err := a.Accounts.Connected(ctx, owner)
	return thingsOf(servers), err
}

func (a *App) processesOf(_ context.Context, owner string) ([]users.Thing, error) {
	return thingsOf(a.supervisor.ServersRunningFor(owner)), nil
}

func (a *App) tasksOf(_ context.Context, owner string) ([]users.Thing, error) {
	return thingsOf(a.Tasks.ServersOf(owner)), nil
}

func thingsOf(servers []string) (things []users.Thing) {
	for _, server := range servers {
		things = append(things, users.Thing{server})
	}
	return things
}

func (a *App) endProcesses(ctx context.Context, owner string) error {
	failures := []error{a.supervisor.EndProcessesOf(ctx, owner)}
	a.supervisor.Forget(owner)
	for _, server := range a.Directory.Routing().Servers {
		failures = append(failures, a.restarts.Forget(ctx, server.Config.Name, owner))
	}
	return errors.Join(failures...)
}

func (a *App) callsOf(ctx context.Context, owner string) (things []users.Thing, err error) {
	made, err := a.Jobs.TermsOf(ctx, owner)
	routing := a.Directory.Routing()
	for _, terms := range made {
		things = append(things, routing.ServersOf(terms))
	}
	return things, err
}

func (a *App) eraseCalls(ctx context.Context, owner string) error {
	err := a.Jobs.Erase(ctx, owner)
	a.Storage.Events.Forget(owner)
	return err
}

// forgetUser drops what this bridge alone has of a user whose data another bridge has erased.
func (a *App) forgetUser(owner string) {
	noticed := time.Now()
	go func() {
		_ = a.Activity.Erase(context.Background(), owner)       // it does not fail
		_ = a.Tasks.Erase(context.Background(), owner)          // it does not fail
		_ = a.Jobs.Forget(context.Background(), owner, noticed) // it fails only with its context
		a.Storage.Events.Forget(owner)
		settings := a.Directory.Settings()
		if a.Node == "" || settings.UsersDir != filepath.Join(settings.StateDir, "users") { // the other bridge has the same folders
			return
		}
		if err := a.Users.Folders.Holding().Remove(context.Background(), owner); err != nil {
			a.Log.Error("a deleted user's folders could not be removed from this node", "error", err)
		}
	}()
}

package app

import (
	"context"
	"errors"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage/folders"
)

func (a *App) newAffinity() *cluster.Affinity {
	return cluster.NewAffinity(cluster.Options{
		Node: a.Node, Tables: a.Storage.Tables, Members: a.Storage.Members, Settings: a.Directory.Settings,
		// The supervisor is made later.
		EndProcesses: func(ctx context.Context, user string) error { return a.supervisor.EndProcessesOf(ctx, user) },
	})
}

// ForgetResults drops what this node keeps of a user's calls.
func (a *App) ForgetResults(ctx context.Context, owner string) error {
	err := a.Jobs.Forget(ctx, owner)
	a.Storage.Events.Forget(owner)
	return err
}

// EndUser ends the accounts of a user whose life has ended, and waits for their processes to exit.
// withData removes their folder and results too.
func (a *App) EndUser(ctx context.Context, owner string, withData bool) error {
	if err := a.Accounts.DisconnectAll(ctx, owner); err != nil {
		return err
	}
	if err := a.supervisor.EndProcessesOf(ctx, owner); err != nil {
		return err
	}
	a.supervisor.Forget(owner)
	for _, server := range a.Directory.Routing().Servers {
		if err := a.restarts.Forget(ctx, server.Config.Name, owner); err != nil {
			return err
		}
	}
	if !withData {
		return nil
	}
	usersDir := a.Directory.Settings().UsersDir
	return errors.Join(
		a.ForgetResults(ctx, owner),
		folders.Remove(config.UserDir(usersDir, owner)),
		folders.Remove(config.ServerDirs(usersDir, owner)),
	)
}

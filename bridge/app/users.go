package app

import (
	"context"
	"errors"
	"os"

	"mcpbridge/bridge/cluster"
	"mcpbridge/bridge/config"
)

func (a *App) newAffinity() *cluster.Affinity {
	return cluster.NewAffinity(cluster.Options{
		Node: a.Node, Tables: a.Storage.Tables, Members: a.Storage.Members, Settings: a.Directory.Settings, EndProcesses: a.endProcesses,
	})
}

// endProcesses ends a user's processes on this node, and returns when they have exited.
func (a *App) endProcesses(ctx context.Context, owner string) error {
	for _, server := range a.Directory.Routing().Servers {
		if err := server.EndProcessesOf(ctx, owner); err != nil {
			return err
		}
	}
	return nil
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
	if err := a.endProcesses(ctx, owner); err != nil {
		return err
	}
	if !withData {
		return nil
	}
	return errors.Join(a.ForgetResults(ctx, owner), os.RemoveAll(config.UserDir(a.Directory.Settings().UsersDir, owner)))
}

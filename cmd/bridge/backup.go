package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"mcpbridge/bridge/backup"
	"mcpbridge/bridge/config/load"
)

func newBackupCommand() *cobra.Command {
	return newArchiveCommand("backup", "Copy the state of a bridge, which may be running, into one file", "Backed up", backup.Write)
}

func newRestoreCommand() *cobra.Command {
	return newArchiveCommand("restore", "Bring a backup into a state folder that holds nothing yet", "Restored", backup.Restore)
}

func newArchiveCommand(name, short, done string, run func(context.Context, string, backup.Places) ([]string, error)) *cobra.Command {
	cmd := &cobra.Command{Use: name + " FILE --config FILE", Short: short}
	load.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, server := splitAtDash(cmd, args)
		if len(own) != 1 || own[0] == "-" {
			return fmt.Errorf("name the backup's file, as in:\n  bridge %s state.tar.gz --config bridge.yaml", name)
		}
		settings, err := load.Settings(cmd.Flags(), server)
		if err != nil {
			return err
		}
		if settings.StateDir == "" || settings.StateDirIsUnclear {
			return errors.New("it is not clear which bridge is meant: give its --config, or --state-dir")
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		places := backup.Places{StateDir: settings.StateDir, UsersDir: settings.UsersDir, Ledger: settings.Audit.Path, Pins: settings.Pins}
		notes, err := run(ctx, own[0], places)
		if err != nil {
			return err
		}
		if len(settings.Servers) == 0 && !cmd.Flags().Changed("config") {
			notes = append(notes, "if the bridge's settings name a usersDir, a ledger or pins, run this again with its --config")
		}
		if settings.Redis.URL != "" {
			notes = append(notes, "a cluster keeps its keys, accounts and calls in Redis, which needs a backup of its own")
		}
		for _, note := range notes {
			cmd.PrintErrln("Note: " + printable(note))
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s.\n", done, settings.StateDir)
		return err
	}
	return cmd
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/connect"
)

func newInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install --config FILE",
		Short: "Install or update the packages of npx and uvx servers ahead of time; start no server",
	}
	load.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := loadSettings(cmd, args)
		if err != nil {
			return err
		}
		if err := requireServers(cmd, settings); err != nil {
			return err
		}
		if settings.StateDir == "" {
			return errors.New("there is no home folder to install into: give --state-dir")
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return runInstall(ctx, cmd, settings)
	}
	return cmd
}

func runInstall(ctx context.Context, cmd *cobra.Command, settings *config.Settings) error {
	log := newLogger(settings.Log)
	log.notes(settings)
	connector := connect.New(settings.StateDir, log.Logger)
	defer connector.Close()
	var failed []string
	for i := range settings.Servers {
		server := &settings.Servers[i]
		if server.Disabled {
			continue
		}
		progress := func(text string) { cmd.PrintErrf("%s: %s\n", server.Name, printable(text)) }
		// A server that lacks a secret is installed all the same, since an image is built without them.
		_, err := connector.UpdatePackage(ctx, settings, server, progress)
		name, version := connector.PackageVersion(settings, server)
		outcome := name + "@" + version
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case err != nil:
			outcome, failed = err.Error(), append(failed, server.Name)
		case name == "" && server.Error != "":
			outcome = "nothing to install, and it cannot start: " + server.Error
		case name == "":
			outcome = "nothing to install: it runs as it is written"
		}
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", server.Name, printable(outcome))
	}
	if len(failed) > 0 {
		return fmt.Errorf("could not install %s", strings.Join(failed, ", "))
	}
	return nil
}

package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/lists"
)

type localCommand func(context.Context, *app.App, bridge.Caller) error

// runLocally starts the servers for one command, and stops them when it is done or interrupted.
func runLocally(cmd *cobra.Command, settings *config.Settings, run localCommand) error {
	return runAt(cmd, settings, "", run)
}

// runAt is runLocally for a command that a browser can reach at a URL.
func runAt(cmd *cobra.Command, settings *config.Settings, url string, run localCommand) error {
	if err := requireServers(cmd, settings); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log := newLogger(settings.Log)
	if settings.Log.Level == "info" && !cmd.Flags().Changed("log-level") {
		log.setLevel("warn") // the command's own output is what matters
	}
	log.notes(settings)
	for i := range settings.Servers {
		settings.Servers[i].Spare = false // there is one caller
	}
	var opened app.Closers
	defer opened.Close()
	parts, err := app.OpenParts(settings, log.Logger, &opened)
	if err != nil {
		return err
	}
	parts.URL = url
	if cmd.Name() != "stdio" {
		parts.Packages = nil // the command would end before a lookup does
	}
	if parts.Lists != nil && (cmd.Name() == "pin" || cmd.Name() == "tools") {
		parts.Lists = listAfresh{parts.Lists}
	}
	running, err := app.Start(settings, parts)
	if err != nil {
		return err
	}
	defer running.Close()
	return run(ctx, running, bridge.Caller{Principal: auth.Local()})
}

// listAfresh is for the commands that are about what a server lists now. What they find is remembered.
type listAfresh struct{ lists.Cache }

func (listAfresh) Get(string) []byte { return nil }

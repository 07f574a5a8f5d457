package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"mcpbridge/api/mcp/stdio"
	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config/load"
)

func newStdioCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stdio [flags] [-- COMMAND [ARG...]]",
		Short:   "Serve all the servers as one on stdin and stdout, for a desktop client",
		Example: waysToServe("stdio"),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := loadSettings(cmd, args)
			if err != nil {
				return err
			}
			signal.Ignore(syscall.SIGPIPE) // a client that has gone is a write error, after which the servers still need stopping
			return runLocally(cmd, settings, func(ctx context.Context, running *app.App, caller bridge.Caller) error {
				stdio.Serve(ctx, running, caller, os.Stdin, os.Stdout)
				return nil
			})
		},
	}
	load.AddFlags(cmd.Flags())
	return cmd
}

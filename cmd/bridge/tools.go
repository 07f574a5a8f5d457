package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/rawjson"
)

func newToolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tools [flags] [-- COMMAND [ARG...]]",
		Short:   "Start the servers, list their tools, and stop",
		Example: waysToServe("tools"),
	}
	load.AddFlags(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print the whole definitions as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := loadSettings(cmd, args)
		if err != nil {
			return err
		}
		return runLocally(cmd, settings, func(ctx context.Context, running *app.App, caller bridge.Caller) error {
			running.Directory.AwaitSettled(ctx)
			view, err := running.Directory.Catalog(ctx, &caller, catalog.Tools)
			if err == nil {
				err = printTools(cmd.OutOrStdout(), view.Items(catalog.Tools), *asJSON)
			}
			if failed := failedServers(running, caller); failed != nil {
				return failed
			}
			return err
		})
	}
	return cmd
}

func printTools(out io.Writer, tools []*catalog.Item, asJSON bool) error {
	if asJSON {
		_, err := fmt.Fprintf(out, "%s\n", catalog.ToolList(tools))
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, tool := range tools {
		summary, _, _ := strings.Cut(strings.TrimSpace(rawjson.String(rawjson.Get(tool.Exposed, "description"))), "\n")
		_, _ = fmt.Fprintf(table, "%s\t%.100s\n", tool.Name, printable(summary))
	}
	return table.Flush()
}

// failedServers names each server that did not start, with its last words.
func failedServers(running *app.App, caller bridge.Caller) error {
	var failures []error
	for _, server := range running.Directory.Routing().Statuses(&caller) {
		if server.State != supervisor.Failed {
			continue
		}
		text := fmt.Sprintf("server %q did not start: %s", server.Name, printable(server.LastExit))
		for _, line := range server.Stderr[max(0, len(server.Stderr)-10):] {
			text += "\n  " + printable(line)
		}
		failures = append(failures, errors.New(text))
	}
	return errors.Join(failures...)
}

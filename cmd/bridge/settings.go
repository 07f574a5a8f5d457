package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
)

// splitAtDash separates a command's own arguments from the server's command after "--".
func splitAtDash(cmd *cobra.Command, args []string) (own, server []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// loadSettings reads the settings of a command that has no arguments of its own.
func loadSettings(cmd *cobra.Command, args []string) (*config.Settings, error) {
	stray, server := splitAtDash(cmd, args)
	if len(stray) > 0 {
		return nil, strayArguments(cmd.CommandPath(), stray)
	}
	if cmd.Name() == "serve" {
		return load.ToServe(cmd.Flags(), server)
	}
	return load.Settings(cmd.Flags(), server)
}

func strayArguments(command string, stray []string) error {
	return fmt.Errorf("unexpected argument %q. A server's command goes after --, and a file after --config:\n"+
		"  %[2]s -- %[3]s\n  %[2]s --config FILE",
		stray[0], command, strings.Join(stray, " "))
}

func requireServers(cmd *cobra.Command, settings *config.Settings) error {
	if len(settings.Servers) > 0 || settings.Registry.URL != "" {
		return nil
	}
	notes := ""
	for _, note := range settings.Notes {
		notes += "\n" + note
	}
	return fmt.Errorf("no server is configured. Name one in any of three ways:\n%s%s", waysToServe(cmd.Name()), notes)
}

func waysToServe(command string) string {
	return fmt.Sprintf("  bridge %[1]s --demo\n  bridge %[1]s -- npx -y @modelcontextprotocol/server-memory\n"+
		"  bridge %[1]s --config bridge.yaml", command)
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"mcpbridge/bridge/version"
)

func newRootCommand() *cobra.Command {
	limitMemory()
	root := &cobra.Command{
		Use:           "bridge",
		Short:         "Serve MCP tool servers as REST, JSON-RPC and event streams",
		Example:       waysToServe("serve"),
		Version:       version.Number,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee `%[2]s --help`. A server's own command and flags go after --, as in:\n"+
			"  %[2]s -- npx -y @modelcontextprotocol/server-memory", err, cmd.CommandPath())
	})
	root.AddCommand(newServeCommand(), newCheckCommand(), newToolsCommand(), newCallCommand(), newStdioCommand(),
		newInstallCommand(), newRestartCommand(), newLogsCommand(), newLoginCommand(),
		newBackupCommand(), newRestoreCommand(),
		newKeysCommand(), newPinCommand(), newAuditCommand(), newVersionCommand(), newDemoServerCommand())
	return root
}

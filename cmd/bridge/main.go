// Command bridge serves MCP tool servers to the web.
package main

import (
	"fmt"
	"os"

	"mcpbridge/bridge/process"
)

func main() {
	if exitCode, wasInit := process.RunAsInit(); wasInit {
		os.Exit(exitCode)
	}
	if err := newRootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "bridge:", err)
		os.Exit(1)
	}
}

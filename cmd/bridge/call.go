package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"mcpbridge/bridge"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

func newCallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "call TOOL [flags] [-- COMMAND [ARG...]]",
		Short:   "Start the servers, call one tool, and stop",
		Example: `  bridge call echo --args '{"message":"hi"}' --demo`,
	}
	load.AddFlags(cmd.Flags())
	arguments := cmd.Flags().String("args", "{}", "the tool's arguments, as a JSON object")
	asJSON := cmd.Flags().Bool("json", false, "print the whole result, or the problem document, as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, server := splitAtDash(cmd, args)
		if len(own) == 0 {
			return errors.New("name the tool to call, as in:\n" + cmd.Example)
		}
		if len(own) > 1 {
			return fmt.Errorf("%w\nThe tool's arguments go after --args", strayArguments(cmd.CommandPath()+" "+own[0], own[1:]))
		}
		if err := rawjson.CheckInput([]byte(*arguments)); err != nil {
			return fmt.Errorf("--args: %w", err)
		}
		settings, err := load.Settings(cmd.Flags(), server)
		if err != nil {
			return err
		}
		return runLocally(cmd, settings, func(ctx context.Context, running *app.App, caller bridge.Caller) error {
			result, err := callOnce(ctx, running, caller, own[0], []byte(*arguments))
			if fault.Is(err, fault.ServerUnavailable) {
				err = errors.Join(err, failedServers(running, caller))
			}
			return printOutcome(cmd.OutOrStdout(), result, err, *asJSON)
		})
	}
	return cmd
}

func callOnce(ctx context.Context, running *app.App, caller bridge.Caller, tool string, arguments []byte) (mcp.Result, error) {
	call, err := bridge.NewWebCall(caller, mcp.CallTool, tool, arguments)
	if err != nil {
		return mcp.Result{}, err
	}
	return running.Gateway.Do(ctx, call)
}

func printOutcome(out io.Writer, result mcp.Result, err error, asJSON bool) error {
	var text string
	switch {
	case err != nil && asJSON:
		text = string(fault.From(err).Problem().Bytes()) + "\n"
	case asJSON:
		text = string(result.Raw) + "\n"
	case err == nil && !result.IsError():
		text = describeResult(result)
	}
	if failure := fault.OfTool(result); failure != nil {
		err = failure
	}
	_, writeErr := io.WriteString(out, text)
	return errors.Join(err, writeErr)
}

// describeResult gives text blocks as they are, and names the others.
func describeResult(result mcp.Result) string {
	var text strings.Builder
	for raw := range rawjson.Elements(result.Fields.Get("content")) {
		block := rawjson.Split(raw)
		if block.Text("type") == "text" {
			text.WriteString(strings.TrimSuffix(block.Text("text"), "\n") + "\n")
		} else {
			fmt.Fprintf(&text, "[%s: use --json to get it]\n", printable(strings.TrimSpace(block.Text("type")+" "+block.Text("mimeType"))))
		}
	}
	if data := result.Data(); text.Len() == 0 && data != nil {
		return string(data) + "\n"
	}
	return text.String()
}

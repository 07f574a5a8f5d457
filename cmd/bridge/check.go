package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"mcpbridge/api/oauth"
	"mcpbridge/bridge/access/rules"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/connect"
	"mcpbridge/bridge/connect/sandbox"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [--json] --config FILE",
		Short: "Show the servers as understood, with secrets masked; start nothing",
	}
	load.AddFlags(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := loadSettings(cmd, args)
		if err != nil {
			return err
		}
		if _, err := rules.Compile(settings, nil); err != nil {
			return err
		}
		if err := oauth.CheckRedirects(settings.Auth.OAuth.RedirectURIs); err != nil {
			return err
		}
		newLogger(settings.Log).notes(settings)
		return runCheck(cmd.OutOrStdout(), settings, *asJSON)
	}
	return cmd
}

func runCheck(out io.Writer, settings *config.Settings, asJSON bool) error {
	reports := map[string]config.Report{}
	var text strings.Builder
	var failed []string
	for _, server := range settings.Servers {
		report := server.Report()
		if report.Error == "" && !report.Disabled {
			if err := connect.Check(settings, server.WithoutUserDir()); err != nil {
				report.Error = server.Mask(err.Error())
			}
		}
		report.Reach = reachOf(&server)
		reports[server.Name] = report
		text.WriteString(describeChecked(&server, report))
		if report.Error != "" && !report.Disabled {
			failed = append(failed, server.Name)
		}
	}
	var err error
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(map[string]any{"servers": reports})
	} else {
		_, err = io.WriteString(out, text.String())
	}
	switch {
	case err != nil:
		return err
	case len(failed) > 0:
		return fmt.Errorf("%d of %d servers cannot start: %s", len(failed), len(reports), strings.Join(failed, ", "))
	case len(settings.WithoutServers) > 0:
		return fmt.Errorf("found no server in %s", strings.Join(settings.WithoutServers, ", "))
	case len(reports) == 0 && settings.Registry.URL == "":
		return errors.New("found no server: give --config FILE with one under mcpServers, --demo or -- COMMAND")
	}
	return nil
}

func describeChecked(server *config.Server, report config.Report) string {
	state := "ok"
	if report.Disabled {
		state = "disabled"
	} else if report.Error != "" {
		state = "cannot start"
	}
	text := server.Name + ": " + state + "\n"
	row := func(label string, words ...string) {
		if len(words) > 0 && words[0] != "" {
			text += fmt.Sprintf("  %-8s %s\n", label, quoteWords(words))
		}
	}
	if report.Error != "" {
		text += "  error    " + report.Error + "\n"
	}
	row("command", append([]string{report.Command}, report.Args...)...)
	row("wasm", append([]string{report.Wasm}, report.Args...)...)
	if !server.Confined || sandbox.ReachOf(server).NeedsCwd {
		row("cwd", report.Cwd)
	}
	row("env", maskedPairs(report.Env)...)
	row("url", report.URL)
	row("headers", maskedPairs(report.Headers)...)
	if server.Command != "" && server.Sandbox == nil {
		text += "  reaches  " + describeReach(server) + "\n"
	}
	if box := report.Sandbox; box != nil {
		row("sandbox", "on")
		row("read", box.Read...)
		row("write", box.Write...)
		row("connect", strings.Fields(strings.Trim(fmt.Sprint(box.Connect), "[]"))...)
		row("memory", box.Memory)
		if box.Fuel != 0 {
			row("fuel", strconv.FormatInt(box.Fuel, 10))
		}
	}
	row("memory", report.MaxMemory)
	row("prefix", server.ExposedPrefix())
	row("scope", string(server.Scope))
	if server.Allow != nil && len(server.Allow) == 0 {
		text += "  allow    (no tool)\n"
	}
	row("allow", server.Allow...)
	row("deny", server.Deny...)
	return text
}

func maskedPairs(values map[string]string) []string {
	pairs := slices.Sorted(maps.Keys(values))
	for i, name := range pairs {
		pairs[i] = name + "=" + values[name]
	}
	return pairs
}

var plainWord = regexp.MustCompile(`^[^\pC\pZ"]+$`)

// quoteWords shows where each word ends, and keeps control characters off the terminal.
func quoteWords(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

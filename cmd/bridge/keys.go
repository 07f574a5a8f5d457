package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"mcpbridge/api/rest"
	"mcpbridge/bridge/access/keys"
	"mcpbridge/bridge/access/watch"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/wire/rawjson"
)

// keyTask is one run of a `bridge keys` command.
type keyTask struct {
	*cobra.Command
	args     []string
	settings *config.Settings
	store    keys.Store
	ring     *keys.Ring
	asJSON   bool
}

func newKeysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "keys", Short: "Create, list, disable and delete API keys, also while the bridge runs",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newCreateKeyCommand(),
		newKeyCommand("list", "List the keys", 0, listKeys),
		newKeyCommand("disable FINGERPRINT|KEY", "End a key, and keep it listed", 1, endKey("Disabled", (*keys.Ring).Disable)),
		newKeyCommand("delete FINGERPRINT|KEY", "End a key, and forget it", 1, endKey("Deleted", (*keys.Ring).Delete)),
		newKeyCommand("move --redis URL", "Copy the keys of the state folder into Redis", 0, moveKeys))
	return cmd
}

func newKeyCommand(use, short string, arguments int, run func(keyTask) error) *cobra.Command {
	cmd := &cobra.Command{Use: use + " --config FILE", Short: short}
	load.AddFlags(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, server := splitAtDash(cmd, args)
		if len(own) != arguments {
			return fmt.Errorf("the form is: bridge keys %s", cmd.Use)
		}
		settings, err := load.Settings(cmd.Flags(), server)
		if err != nil {
			return err
		}
		if !settings.Auth.Keys {
			return errors.New("API keys are not on: set auth.keys: true in the bridge's settings file, " +
				"and name that file with --config; or set BRIDGE_AUTH_KEYS=true")
		}
		if settings.StateDirIsUnclear && settings.Redis.URL == "" {
			return errors.New("it is not clear whose keys are meant: give the bridge's --config, --demo or -- COMMAND, " +
				"and its --port or token if several bridges serve the same; or give its --state-dir")
		}
		var opened app.Closers
		defer opened.Close()
		quiet := slog.New(slog.DiscardHandler)
		nodes, err := app.OpenCluster(cmd.Context(), settings, quiet, &opened)
		if err != nil {
			return err
		}
		kept, err := app.OpenDatabase(settings, nodes, &opened)
		if err != nil {
			return err
		}
		ring := keys.NewRing(kept.Keys(), quiet)
		defer ring.Close()
		return run(keyTask{cmd, own, settings, kept.Keys(), ring, *asJSON})
	}
	return cmd
}

func newCreateKeyCommand() *cobra.Command {
	var terms keys.Terms
	var expires string
	cmd := newKeyCommand("create --name NAME", "Make a key and print it, once", 0, func(task keyTask) (err error) {
		if terms.Name == "" {
			return errors.New("--name is required: say who or what the key is for")
		}
		if task.Flags().Changed("expires") {
			terms.ExpiresAt, err = parseExpiry(expires, time.Now())
			if err != nil {
				return err
			}
		}
		secret, key, err := task.ring.Create(task.Context(), task.settings, terms)
		if err != nil {
			return err
		}
		time.Sleep(watch.Lag)
		place := task.settings.StateDir
		if task.settings.Redis.URL != "" {
			place = "Redis"
		}
		task.PrintErrf("Created key %s (%s) in %s. It is shown only this once.\n", key.Hash.Fingerprint(), key.Name, place)
		if len(task.settings.Roles) > 0 && len(key.Roles) == 0 {
			task.PrintErrln("It can call nothing: the settings have roles, and --roles gave it none.")
		}
		return task.print(rest.DescribeKey(key, secret), secret+"\n")
	})
	flags := cmd.Flags()
	flags.StringVar(&terms.Name, "name", "", "who or what the key is for")
	flags.StringVar(&expires, "expires", "", "a length such as 12h or 90d, a date (UTC), an RFC 3339 time or Unix seconds (default never)")
	flags.StringSliceVar(&terms.Toolsets, "toolsets", nil, `toolsets or servers that it may use; "" for none (default all)`)
	flags.StringSliceVar(&terms.Roles, "roles", nil, "its roles")
	flags.StringVar(&terms.Org, "org", "", "its organisation")
	return cmd
}

func parseExpiry(text string, now time.Time) (int64, error) {
	if text == "never" {
		return 0, nil
	}
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return seconds, nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil {
		return now.UTC().AddDate(0, 0, int(days)).Unix(), nil
	}
	if length, err := time.ParseDuration(text); err == nil {
		return now.Add(length).Unix(), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil {
			return max(at.Unix(), 1), nil // 0 would mean never
		}
	}
	return 0, fmt.Errorf("--expires %q is not a length such as 12h or 90d, a date such as %s, an RFC 3339 time, Unix seconds or never",
		text, now.AddDate(1, 0, 0).Format(time.DateOnly))
}

func listKeys(task keyTask) error {
	list, err := task.ring.List(task.Context())
	if err != nil {
		return err
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(table, "FINGERPRINT\tNAME\tSTATE\tEXPIRES\tTOOLSETS\tROLES\tORG\n")
	for _, key := range list {
		status, expires, toolsets := "active", "never", strings.Join(key.Toolsets, ",")
		if key.Disabled {
			status = "disabled"
		} else if key.Expired(time.Now()) {
			status = "expired"
		}
		if key.ExpiresAt != 0 {
			expires = time.Unix(key.ExpiresAt, 0).UTC().Format(time.RFC3339)
		}
		if key.Toolsets == nil {
			toolsets = "(all)"
		} else if toolsets == "" {
			toolsets = "(none)"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			key.Hash.Fingerprint(), key.Name, status, expires, printable(toolsets), strings.Join(key.Roles, ","), key.Org)
	}
	_ = table.Flush() // it writes to memory
	return task.print(rest.DescribeKeys(list), text.String())
}

func endKey(done string, end func(*keys.Ring, context.Context, string) (keys.Key, error)) func(keyTask) error {
	return func(task keyTask) error {
		key, err := end(task.ring, task.Context(), strings.TrimSpace(task.args[0]))
		if err != nil {
			return err
		}
		time.Sleep(watch.Lag)
		return task.print(rest.DescribeKey(key, ""), fmt.Sprintf("%s key %s (%s).\n", done, key.Hash.Fingerprint(), key.Name))
	}
}

func (task keyTask) print(document any, text string) error {
	if task.asJSON {
		text = string(rawjson.Marshal(document)) + "\n"
	}
	_, err := io.WriteString(task.OutOrStdout(), text)
	return err
}

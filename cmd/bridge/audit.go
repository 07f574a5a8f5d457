package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/observe/audit"
	"mcpbridge/bridge/wire/rawjson"
)

const followEvery = 200 * time.Millisecond

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit verify|tail",
		Short: "Check or export the audit ledger",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newAuditVerifyCommand(), newAuditTailCommand())
	return cmd
}

// newLedgerCommand makes a command that is given its ledger as an argument, by --audit or by the settings.
func newLedgerCommand(use, short string, run func(out io.Writer, path string) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MaximumNArgs(1)}
	load.AddFlags(cmd.Flags())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "audit" && flag.Name != "config" })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return run(cmd.OutOrStdout(), args[0])
		}
		settings, err := load.Settings(cmd.Flags(), nil)
		if err != nil {
			return err
		}
		if settings.Audit.Path == "" {
			return errors.New("no ledger is named: give its file as an argument or with --audit, " +
				"or give --config with settings that have audit.path")
		}
		return run(cmd.OutOrStdout(), settings.Audit.Path)
	}
	return cmd
}

// headFlag is a flag whose value is SEQ:HASH.
type headFlag struct{ head *audit.Head }

func (headFlag) String() string { return "" }
func (headFlag) Type() string   { return "SEQ:HASH" }

func (f headFlag) Set(text string) (err error) {
	*f.head, err = audit.ParseHead(text)
	return err
}

func newAuditVerifyCommand() *cobra.Command {
	var anchors audit.Anchors
	const short = "Find an edited, removed or reordered line, and print the head"
	cmd := newLedgerCommand("verify [FILE]", short, func(out io.Writer, path string) error {
		report, err := audit.Verify(path, anchors)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("ok: %d line(s) in %d file(s)\n", report.Lines, report.Files)
		for _, note := range report.Notes {
			text += "note: " + note + "\n"
		}
		_, err = fmt.Fprintf(out, "%shead: %s\n", text, report.Head)
		return err
	})
	cmd.Flags().Var(headFlag{&anchors.Head}, "head", "a head printed earlier, which the ledger must still hold")
	cmd.Flags().Var(headFlag{&anchors.After}, "after", "the head of the files that were archived, from which the rest goes on")
	return cmd
}

func newAuditTailCommand() *cobra.Command {
	var (
		lines  uint
		follow bool
		format string
		user   userFlags
	)
	cmd := newLedgerCommand("tail [FILE]", "Print the last lines as JSON, OCSF, CEF or syslog", func(out io.Writer, path string) error {
		host, _ := os.Hostname() // syslog has a form for an unknown host
		export, err := audit.NewExporter(format, host)
		if err != nil {
			return err
		}
		return tailLedger(bufio.NewWriter(out), path, audit.Selection{Limit: int(min(lines, math.MaxInt)), Keep: user.keeps}, follow,
			export)
	})
	cmd.Flags().UintVarP(&lines, "lines", "n", 100, "`number` of lines to print")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing lines as they are written")
	cmd.Flags().StringVar(&format, "format", "json", "`format`: json, ocsf, cef or syslog")
	user.add(cmd.Flags())
	return cmd
}

func (u *userFlags) keeps(line []byte) bool {
	if *u == (userFlags{}) {
		return true
	}
	if !rawjson.Valid(line) {
		return false
	}
	fields := rawjson.Split(line)
	return u.covers(auth.Name{Org: fields.Text("org"), ID: fields.Text("principal")})
}

func tailLedger(out *bufio.Writer, path string, wanted audit.Selection, follow bool, export audit.Exporter) error {
	printLine := func(line []byte) error {
		text, err := export(line)
		if err == nil {
			_, err = fmt.Fprintln(out, text)
		}
		return err
	}
	seq, err := wanted.Tail(path, 0, printLine)
	for {
		err = errors.Join(err, out.Flush())
		if err != nil || !follow {
			return err
		}
		time.Sleep(followEvery)
		// A writer starts a removed file again.
		wanted.Limit = math.MaxInt
		seq, err = wanted.Tail(path, seq, printLine)
		if errors.Is(err, os.ErrNotExist) {
			err = nil
		}
	}
}

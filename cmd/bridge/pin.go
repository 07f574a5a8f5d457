package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"mcpbridge/bridge"
	"mcpbridge/bridge/access/pins"
	"mcpbridge/bridge/access/scan"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/tools/catalog"
)

func newPinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pin [TOOL...] [flags] [-- COMMAND [ARG...]]", Short: "Approve the tools' definitions, or show how they changed",
		Example: "  bridge pin --check --config bridge.yaml\n  bridge pin --config bridge.yaml\n" +
			"  bridge pin fs__read_file --config bridge.yaml",
	}
	load.AddFlags(cmd.Flags())
	check := cmd.Flags().Bool("check", false, "approve nothing: show changed, new and gone tools, and exit 1 if there are any")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names, server := splitAtDash(cmd, args)
		settings, err := load.Settings(cmd.Flags(), server)
		if err != nil {
			return err
		}
		if settings.Pins == "" {
			return errors.New("no pins file is set: add the line `pins: bridge.pins.json` to the YAML file that --config names")
		}
		ungated := *settings
		ungated.Pins, ungated.Profile, ungated.Policy = "", "", nil
		ungated.Inspect, ungated.Audit = config.Inspect{}, config.Audit{}
		return runLocally(cmd, &ungated, func(ctx context.Context, running *app.App, caller bridge.Caller) error {
			running.Directory.AwaitSettled(ctx)
			if ctx.Err() != nil {
				return errors.New("interrupted: the pins are unchanged")
			}
			review := pinReview{out: cmd.OutOrStdout(), path: settings.Pins, view: running.Directory.Routing().View(&caller)}
			return errors.Join(review.run(names, *check), failedServers(running, caller))
		})
	}
	return cmd
}

// pinReview holds what the servers list now against the pins file.
type pinReview struct {
	out  io.Writer
	path string
	view *catalog.Catalog
}

func (r pinReview) run(names []string, checkOnly bool) error {
	set, err := pins.Load(r.path)
	if err != nil {
		return err
	}
	current := map[pins.Tool][]byte{}
	for _, tool := range r.view.Items(catalog.Tools) {
		current[pins.Tool{Server: tool.Server.Name, Name: tool.UpstreamName}] = tool.Raw
	}
	changes, err := r.only(names, set.Compare(current, r.unseen))
	if err != nil {
		return err
	}
	for _, source := range r.view.Sources {
		if source.Listing == nil {
			r.say("server %q listed nothing, and keeps its pins", source.Server.Name)
		}
	}
	for _, change := range changes {
		r.show(change, checkOnly)
		set.Apply(change)
	}
	switch {
	case len(changes) == 0:
		r.say("nothing to approve")
		return nil
	case checkOnly:
		return fmt.Errorf("%s from %s: `bridge pin` approves all, and `bridge pin TOOL` one", plural(len(changes), "difference"), r.path)
	}
	if err := set.Save(r.path); err != nil {
		return err
	}
	r.say("approved %s in %s; a running bridge takes that up on SIGHUP, or with --watch", plural(len(changes), "change"), r.path)
	return nil
}

// unseen reports whether a tool's absence says nothing: its server did not list, or the settings turn it off.
func (r pinReview) unseen(tool pins.Tool) bool {
	server := r.source(tool)
	return server != nil && (server.Listing == nil || !server.Server.Exposes(tool.Name))
}

func (r pinReview) source(tool pins.Tool) *catalog.Source {
	for i, source := range r.view.Sources {
		if source.Server.Name == tool.Server {
			return &r.view.Sources[i]
		}
	}
	return nil
}

// nameOf is the name that callers use, or used.
func (r pinReview) nameOf(tool pins.Tool) string {
	for _, item := range r.view.Items(catalog.Tools) {
		if item.Server.Name == tool.Server && item.UpstreamName == tool.Name {
			return item.Name
		}
	}
	if source := r.source(tool); source != nil {
		return source.Server.Prefix + tool.Name
	}
	return tool.Server + "__" + tool.Name
}

// only keeps the changes of the named tools, or all when none is named.
func (r pinReview) only(names []string, changes []pins.Change) ([]pins.Change, error) {
	if len(names) == 0 {
		return changes, nil
	}
	changes = slices.DeleteFunc(changes, func(change pins.Change) bool { return !slices.Contains(names, r.nameOf(change.Tool)) })
	for _, name := range names {
		changed := slices.ContainsFunc(changes, func(change pins.Change) bool { return r.nameOf(change.Tool) == name })
		if !changed && r.view.Find(catalog.Tools, name) == nil {
			return nil, fmt.Errorf("no tool is named %q, so nothing was approved: `bridge pin --check` lists the names", name)
		}
	}
	return changes, nil
}

func (r pinReview) show(change pins.Change, inFull bool) {
	r.say("%s: %s", change.Kind(), r.nameOf(change.Tool))
	if finding := scan.Definition(change.After); finding != nil {
		r.say("  ! its definition holds %s", finding.What)
	}
	if inFull {
		for _, line := range change.Difference() {
			r.say("  %s", line)
		}
	}
}

func (r pinReview) say(format string, args ...any) {
	_, _ = fmt.Fprintln(r.out, pins.Visible(fmt.Sprintf(format, args...)))
}

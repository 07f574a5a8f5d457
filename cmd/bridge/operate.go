package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpbridge/api/rest"
	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
)

// newOperateCommand makes a command that asks a running bridge about one server. The settings say where it is, and hold its admin token.
func newOperateCommand(use, short string, request func() (method, route string), show func(io.Writer, io.Reader) error) *cobra.Command {
	cmd := &cobra.Command{Use: use + " SERVER [--config FILE | --url URL]", Short: short, Args: cobra.ExactArgs(1)}
	load.AddFlags(cmd.Flags())
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"config", "host", "port", "admin-token"}, flag.Name)
	})
	base := cmd.Flags().String("url", "", "`URL` of the running bridge (default: its host and port)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := load.Settings(cmd.Flags(), nil)
		if err != nil {
			return err
		}
		method, route := request()
		address := strings.TrimSuffix(cmp.Or(*base, addressOf(settings)), "/") + "/servers/" + url.PathEscape(args[0]) + route
		reply, err := askBridge(cmd, method, address, settings.Auth.AdminToken)
		if err != nil {
			return err
		}
		defer func() { _ = reply.Body.Close() }()
		if reply.StatusCode == http.StatusOK {
			return show(cmd.OutOrStdout(), reply.Body)
		}
		var problem rest.Problem
		_ = json.NewDecoder(reply.Body).Decode(&problem) // a proxy's page leaves only the status
		if reply.StatusCode == http.StatusUnauthorized {
			problem.Detail = "this needs an admin token: start the bridge with BRIDGE_ADMIN_TOKEN set, and set the same value here"
		}
		return fmt.Errorf("%s: %s", reply.Status, printable(problem.Detail))
	}
	return cmd
}

func addressOf(settings *config.Settings) string {
	host := settings.Host
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	local := net.JoinHostPort(host, strconv.Itoa(settings.Port))
	if settings.TLS.Cert != "" { // its certificate names the public host
		return cmp.Or(settings.PublicURL, "https://"+local)
	}
	return "http://" + local
}

func askBridge(cmd *cobra.Command, method, address, token string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(cmd.Context(), method, address, nil)
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; if the bridge runs elsewhere, give --url", err)
	}
	return reply, nil
}

func newRestartCommand() *cobra.Command {
	request := func() (string, string) { return http.MethodPost, "/restart" }
	return newOperateCommand("restart", "Restart one server of a running bridge, once its calls have finished", request, showRestarted)
}

func showRestarted(out io.Writer, reply io.Reader) error {
	var status rest.RestartedServer
	if err := json.NewDecoder(reply).Decode(&status); err != nil {
		return err
	}
	restarted := printable(status.Name)
	if status.Package != "" {
		restarted += " with " + printable(status.Package+"@"+status.Version)
	}
	if status.Nodes != nil {
		restarted += " on " + plural(len(status.Nodes), "node")
	}
	_, err := fmt.Fprintf(out, "Restarted %s: %s, %s.\n", restarted, status.State, plural(status.Tools, "tool"))
	return err
}

// userFlags narrow a command to one user, or to one organisation.
type userFlags struct{ id, org string }

func (u *userFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&u.id, "user", "", "only this user's lines: your app's `id` for them, or a principal such as key:ID")
	flags.StringVar(&u.org, "org", "", "only the lines of this `organisation`")
}

func (u *userFlags) covers(name auth.Name) bool {
	if u.id == "" {
		return u.org == "" || u.org == name.Org
	}
	return auth.NameOf(u.org, u.id).Covers(name)
}

func newLogsCommand() *cobra.Command {
	var follow bool
	var user userFlags
	request := func() (string, string) {
		return http.MethodGet, "/logs?" + url.Values{"follow": {strconv.FormatBool(follow)}, "user": {user.id}, "org": {user.org}}.Encode()
	}
	show := func(out io.Writer, reply io.Reader) error {
		printLine := func(line rest.LogLine) {
			// The bridge picks a user's lines, but takes no organisation without a user.
			if user.id != "" || user.covers(auth.Name{Org: line.Org, ID: line.User}) {
				printLogLine(out, line)
			}
		}
		if follow {
			return followLog(out, reply, printLine)
		}
		var log rest.ServerLog
		failures := []error{json.NewDecoder(reply).Decode(&log)}
		for _, line := range log.Lines {
			printLine(line)
		}
		for _, node := range log.Unreachable {
			failures = append(failures, errors.New(describeMissing(node)))
		}
		return errors.Join(failures...)
	}
	cmd := newOperateCommand("logs", "Print what one server of a running bridge has written to stderr", request, show)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on with each new line")
	user.add(cmd.Flags())
	return cmd
}

func followLog(out io.Writer, stream io.Reader, printLine func(rest.LogLine)) error {
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		var event struct {
			Type string
			Data struct {
				rest.LogLine
				Detail string
			}
		}
		if json.Unmarshal([]byte(strings.TrimPrefix(lines.Text(), "data:")), &event) != nil {
			continue
		}
		switch event.Type {
		case "log":
			printLine(event.Data.LogLine)
		case "unreachable":
			_, _ = fmt.Fprintln(out, describeMissing(rest.NodeFailure{Node: event.Data.Node, Detail: event.Data.Detail}))
		}
	}
	return lines.Err()
}

func describeMissing(node rest.NodeFailure) string {
	return "the lines of node " + printable(node.Node) + " are missing: " + printable(node.Detail)
}

func printLogLine(out io.Writer, line rest.LogLine) {
	var node string
	if line.Node != "" {
		node = printable(line.Node) + " "
	}
	text := line.Text
	if line.User != "" {
		text = "[" + auth.LabelOf(auth.Name{Org: line.Org, ID: line.User}.Owner()) + "] " + text
	}
	_, _ = fmt.Fprintf(out, "%.19sZ %s%-6s %s\n", printable(line.Time), node, printable(line.Source), printable(text))
}

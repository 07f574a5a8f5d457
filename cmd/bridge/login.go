package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"mcpbridge/api/httpio"
	"mcpbridge/bridge"
	"mcpbridge/bridge/access/accounts"
	"mcpbridge/bridge/app"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
)

func newLoginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login SERVER --config FILE",
		Short: "Sign in to a server or give it your keys, for the command line, stdio and a bridge with no auth",
		Args:  cobra.ExactArgs(1),
	}
	load.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := load.Settings(cmd.Flags(), nil)
		if err != nil {
			return err
		}
		settings.Servers = slices.DeleteFunc(settings.Servers, func(s config.Server) bool {
			return s.Name != args[0] || s.URL == "" && s.UserSecrets == nil
		})
		if len(settings.Servers) == 0 {
			return fmt.Errorf("the settings have no server named %q that has a url or secrets", args[0])
		}
		// The bridge's own port keeps the redirect URI the same, as a client that was registered by hand needs.
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(settings.Port)))
		if err != nil {
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
		return runAt(cmd, settings, "http://"+listener.Addr().String(),
			func(ctx context.Context, running *app.App, caller bridge.Caller) error {
				server := settings.Servers[0]
				if err := enterSecrets(ctx, cmd, running.Accounts, &caller, server); err != nil {
					return err
				}
				if server.UserSecrets != nil && server.OAuth == nil {
					return nil
				}
				return login(ctx, running.Accounts, &caller, args[0], listener, cmd.OutOrStdout())
			})
	}
	return cmd
}

// enterSecrets reads a line for each. A terminal does not show what is typed.
func enterSecrets(ctx context.Context, cmd *cobra.Command, all *accounts.Accounts, caller *bridge.Caller, server config.Server) error {
	if server.UserSecrets == nil {
		return nil
	}
	lines, given := bufio.NewScanner(os.Stdin), map[string]string{}
	for _, secret := range server.UserSecrets {
		cmd.PrintErrf("%s: ", printable(cmp.Or(secret.Title, secret.Name)))
		typed, err := term.ReadPassword(int(os.Stdin.Fd()))
		if err != nil && lines.Scan() { // it is a pipe
			typed = lines.Bytes()
		}
		cmd.PrintErrln()
		given[secret.Name] = strings.TrimSpace(string(typed))
		if given[secret.Name] == "" && !secret.Optional {
			return fmt.Errorf("%s is needed, so nothing was stored", secret.Name)
		}
	}
	if _, err := all.SetSecrets(ctx, caller, server.Name, given); err != nil {
		return err
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Stored your keys for %s.\n", server.Name)
	return err
}

func login(ctx context.Context, all *accounts.Accounts, caller *bridge.Caller, server string, listener net.Listener, out io.Writer) error {
	link, err := all.Begin(ctx, caller, server)
	if err != nil {
		return err
	}
	_, state, _ := strings.Cut(link, "?state=")
	location, err := all.AuthorizationURL(ctx, state, "")
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "Open this link in a browser on this machine, and sign in:\n%s\n", location)
	finished := make(chan error, 1)
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+accounts.CallbackPath, func(w http.ResponseWriter, r *http.Request) {
		_, err := all.Finish(ctx, caller, r.URL.Query())
		text := "You are signed in, and can close this page."
		if err != nil {
			text = err.Error()
		}
		httpio.Reply(w, http.StatusOK, "text/plain; charset=utf-8", []byte(text))
		_ = http.NewResponseController(w).Flush()
		select {
		case finished <- err:
		default:
		}
	})
	go func() { _ = (&http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	select {
	case err = <-finished:
	case <-ctx.Done():
		err = errors.New("the sign-in was interrupted")
	}
	if err == nil {
		_, _ = fmt.Fprintf(out, "Signed in to %s.\n", server)
	}
	return err
}

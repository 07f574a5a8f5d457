package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"mcpbridge/api"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/wait"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve [flags] [-- COMMAND [ARG...]]",
		Short:   "Start the servers and serve them over HTTP",
		Example: waysToServe("serve"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return serve(func() (*config.Settings, error) {
				settings, err := loadSettings(cmd, args)
				if err != nil {
					return nil, err
				}
				if err := requireServers(cmd, settings); err != nil {
					return nil, err
				}
				// A typing slip on the command line is better told now than retried for ever.
				if len(args) > 0 && len(settings.Servers) == 1 {
					if report := settings.Servers[0].Report(); report.Error != "" {
						return nil, errors.New(report.Error)
					}
				}
				return settings, settings.CheckExposure()
			})
		},
	}
	load.AddFlags(cmd.Flags())
	return cmd
}

func serve(read func() (*config.Settings, error)) error {
	stop, hangUp := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	signal.Notify(hangUp, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	settings, err := read()
	for err == nil && !load.ClaimStateDir(settings) { // another bridge has just taken it
		settings, err = read()
	}
	if err != nil {
		return err
	}
	log := newLogger(settings.Log)
	log.notes(settings)
	running, stopRunning := context.WithCancel(context.Background())
	defer stopRunning()
	server, err := api.Start(running, settings, log.Logger)
	if err != nil {
		return err
	}
	log.recordStateDir(settings)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve() }()
	go announce(running, server.URL(), server.App.Directory, log)
	reloader := &reloader{load: read, server: server, log: log}
	var reloads sync.WaitGroup
	reloads.Go(func() { reloader.run(running, hangUp) })

	select {
	case err = <-failed:
	case <-stop:
	}
	stopRunning()
	reloads.Wait()
	log.Info("shutting down: calls in flight may finish", "within", settings.DrainTimeout)
	draining, hurry := context.WithTimeout(context.Background(), settings.DrainTimeout)
	defer hurry()
	go func() {
		_ = wait.For(draining, stop) // a second signal
		hurry()
	}()
	server.Shutdown(draining)
	return err
}

func (l logger) recordStateDir(settings *config.Settings) {
	if err := load.RecordStateDir(settings); err != nil {
		l.Warn("the state folder may not be found again under another port and token: name it with --state-dir",
			"folder", settings.StateDir, "error", err)
	}
}

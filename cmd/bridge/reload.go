package main

import (
	"context"
	"os"
	"sync/atomic"

	"mcpbridge/bridge/config"
)

// reloader reads the settings again on SIGHUP and, if asked to, when their files change.
type reloader struct {
	load    func() (*config.Settings, error)
	apply   func(*config.Settings) error
	started *config.Settings
	log     logger
	running atomic.Pointer[config.Settings]
}

// start returns a channel that is closed once ctx has ended and no reload is under way.
func (r *reloader) start(ctx context.Context, hangUp <-chan os.Signal) <-chan struct{} {
	r.running.Store(r.started)
	changed, ended := make(chan struct{}), make(chan struct{})
	if r.started.Watch {
		go r.watch(ctx, changed)
	}
	go func() {
		defer close(ended)
		for {
			select {
			case <-hangUp:
				r.reload()
			case <-changed:
				r.reload()
				changed <- struct{}{}
			case <-ctx.Done():
				return
			}
		}
	}()
	return ended
}

func (r *reloader) watch(ctx context.Context, changed chan struct{}) {
	config.Watch(ctx, func() []string { return r.running.Load().Files }, func() {
		select {
		case changed <- struct{}{}:
			<-changed // the reload may change the list of files
		case <-ctx.Done():
		}
	})
}

func (r *reloader) reload() {
	next, err := r.load()
	if err == nil {
		_, err = next.CheckReload(r.running.Load())
	}
	if err == nil {
		err = r.apply(next)
	}
	if err != nil {
		r.log.Error("reload failed: the running set-up is unchanged", "error", err)
		return
	}
	if needRestart, _ := next.CheckReload(r.started); len(needRestart) > 0 {
		r.log.Warn("these settings apply only after a restart", "keys", needRestart)
	}
	r.log.notes(next)
	r.running.Store(next)
	r.log.Info("settings reloaded")
}

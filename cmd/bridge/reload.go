package main

import (
	"context"
	"os"
	"sync"

	"mcpbridge/api"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/config/load"
	"mcpbridge/bridge/wait"
)

// reloader reads the settings again on SIGHUP and, if asked to, when their files change.
type reloader struct {
	load      func() (*config.Settings, error)
	server    *api.Server
	log       logger
	reloading sync.Mutex
}

func (r *reloader) running() *config.Settings { return r.server.App.Directory.Settings() }

// run returns once ctx has ended and no reload is under way.
func (r *reloader) run(ctx context.Context, hangUp <-chan os.Signal) {
	var watching sync.WaitGroup
	defer watching.Wait()
	if r.running().Watch {
		watching.Go(func() { load.Watch(ctx, func() []string { return r.running().Files }, r.reload) })
	}
	for wait.For(ctx, hangUp) == nil {
		r.reload()
	}
}

func (r *reloader) reload() {
	r.reloading.Lock()
	defer r.reloading.Unlock()
	next, err := r.load()
	var needRestart []string
	if err == nil {
		next, needRestart, err = load.Reload(r.running(), next)
	}
	if err == nil {
		err = r.server.Apply(next)
	}
	if err != nil {
		r.log.Error("reload failed: the running set-up is unchanged", "error", err)
		return
	}
	if len(needRestart) > 0 {
		r.log.Warn("these settings apply only after a restart", "keys", needRestart)
	}
	r.log.recordStateDir(next)
	r.log.setLevel(next.Log.Level)
	r.log.notes(next)
	r.log.Info("settings reloaded")
}

package packages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/process"
	"mcpbridge/bridge/wait"
)

const (
	// installTimeout ends an installer that hangs. No caller's timeout does, since the next caller would start over.
	installTimeout = 15 * time.Minute
	// maxLookups keeps the lookups at the bridge's start from crowding out the servers.
	maxLookups = 2
	// retryAfter keeps a package that cannot be installed from being tried at each of its server's starts.
	retryAfter = 15 * time.Second
)

// Request names a server's package.
type Request struct {
	Line *Line
	// Server has no caller's values filled in.
	Server   *config.Server
	Settings *config.Settings
	// Progress hears each step and each line of the installer, if this request is the one that starts it.
	Progress func(text string)
}

// builder installs a package in dir, which does not exist yet. It returns nil if that would be the same as current, which may be nil.
type builder func(ctx context.Context, request Request, dir string, current *record) (*record, error)

// Store keeps the installs of a state folder, which several bridges may share. It is safe for concurrent use.
type Store struct {
	dir     string
	build   builder
	lookups chan struct{}
	// ctx ends at Close, which waits for the background work.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup
	sweep      sync.Once

	mu sync.Mutex
	// current is the install that each server's next process gets, by the server's name.
	current map[string]*Install
	// users counts, for each open install, its processes and its place in current.
	users   map[*Install]int
	updates map[updateKey]*update
	// outcomes has how each server's latest update ended.
	outcomes map[string]outcome
	// awaited has the servers that have had to wait for an install.
	awaited map[string]bool
}

type outcome struct {
	key updateKey
	at  time.Time
	err error
}

type updateKey struct{ server, line string }

// update is one install or lookup, which all who need it wait for.
type update struct {
	done chan struct{}
	err  error
}

// NewStore touches no file until it is asked for a package.
func NewStore(dir string, launcher *process.Launcher) *Store {
	return newStore(dir, installer{launcher}.build)
}

func newStore(dir string, build builder) *Store {
	ctx, cancel := context.WithCancel(context.Background())
	return &Store{
		dir: dir, build: build, lookups: make(chan struct{}, maxLookups), ctx: ctx, cancel: cancel,
		current: map[string]*Install{}, users: map[*Install]int{}, updates: map[updateKey]*update{}, outcomes: map[string]outcome{},
		awaited: map[string]bool{},
	}
}

// Acquire returns the install for a new process, and waits for the first if there is none. Call Release when the process has ended.
func (s *Store) Acquire(ctx context.Context, request Request) (*Install, error) {
	if install := s.find(request); install != nil {
		return install, nil
	}
	if err := s.recentFailure(request); err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.awaited[request.Server.Name] = true
	s.mu.Unlock()
	if err := s.await(ctx, request, false); err != nil {
		return nil, err
	}
	if install := s.find(request); install != nil {
		return install, nil
	}
	return nil, fmt.Errorf("the install of %s was removed as soon as it was made", request.Line)
}

// Update installs a package, or looks an unpinned one up again. It reports whether another install has taken the place of one.
// After an error, the one that was there still serves.
func (s *Store) Update(ctx context.Context, request Request) (isReplaced bool, err error) {
	before := s.currentDir(request)
	err = s.await(ctx, request, before != "")
	return before != "" && s.currentDir(request) != before, err
}

// Version names the package and version that a server's next process gets. They are empty until that is known.
func (s *Store) Version(settings *config.Settings, server *config.Server) (name, version string) {
	s.mu.Lock()
	install := s.current[server.Name]
	s.mu.Unlock()
	if install == nil {
		return "", ""
	}
	if line := LineOf(settings, server); line == nil || line.key(server) != install.Key {
		return "", ""
	}
	return install.Package, install.Version
}

// WasAwaited reports whether a server has had to wait for an install, since it had none.
func (s *Store) WasAwaited(server *config.Server) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.awaited[server.Name]
}

// Release undoes Acquire. An install that has been replaced is removed after its last process.
func (s *Store) Release(install *Install) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(install)
}

// Close ends the installs that are under way.
func (s *Store) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.background.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, install := range s.current {
		s.release(install)
	}
	clear(s.current)
}

func (s *Store) folderOf(server *config.Server) folder {
	return folder(filepath.Join(s.dir, config.FolderName(server.Name)))
}

func (s *Store) currentDir(request Request) string {
	install := s.find(request)
	if install == nil {
		return ""
	}
	defer s.Release(install)
	return install.Dir
}

// find acquires the install that is current, or else the newest on disk. It returns nil if there is none.
func (s *Store) find(request Request) *Install {
	key := request.Line.key(request.Server)
	s.mu.Lock()
	defer s.mu.Unlock()
	install := s.current[request.Server.Name]
	if install == nil || install.Key != key || !install.isUsable() {
		install = s.openNewest(request.Server, key)
	}
	if install != nil {
		s.users[install]++
	}
	return install
}

// openNewest makes the newest install on disk the current one. It needs the lock.
func (s *Store) openNewest(server *config.Server, key string) *Install {
	install := s.folderOf(server).open(key)
	if install == nil {
		return nil
	}
	if previous := s.current[server.Name]; previous != nil {
		s.release(previous)
	}
	s.current[server.Name], s.users[install] = install, 1
	return install
}

func (s *Store) reopen(request Request) *Install {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.openNewest(request.Server, request.Line.key(request.Server))
}

func (s *Store) release(install *Install) {
	s.users[install]--
	if s.users[install] > 0 {
		return
	}
	delete(s.users, install)
	_ = install.lock.Close()
	if s.ctx.Err() == nil {
		s.background.Go(func() { folder(filepath.Dir(install.Dir)).tryPrune(1) })
	}
}

func (s *Store) recentFailure(request Request) error {
	key := updateKey{request.Server.Name, request.Line.key(request.Server)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if latest := s.outcomes[key.server]; latest.key == key && s.updates[key] == nil && time.Since(latest.at) < retryAfter {
		return latest.err
	}
	return nil
}

func (s *Store) await(ctx context.Context, request Request, looksUp bool) error {
	running := s.startUpdate(request, looksUp)
	if running == nil {
		return errors.New("cannot install a package during shutdown")
	}
	if wait.For(ctx, running.done) != nil {
		return fmt.Errorf("%s is still being installed: try again later, or run `bridge install` beforehand", request.Line)
	}
	return running.err
}

// startUpdate returns the update that is under way, if there is one, and nil after Close.
func (s *Store) startUpdate(request Request, looksUp bool) *update {
	key := updateKey{request.Server.Name, request.Line.key(request.Server)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.updates[key] != nil || s.ctx.Err() != nil {
		return s.updates[key]
	}
	started := &update{done: make(chan struct{})}
	s.updates[key] = started
	s.background.Go(func() {
		if err := s.update(request, looksUp); err != nil {
			started.err = fmt.Errorf("cannot install %s: %w", request.Line, err)
		}
		s.mu.Lock()
		delete(s.updates, key)
		s.outcomes[key.server] = outcome{key, time.Now(), started.err}
		s.mu.Unlock()
		close(started.done)
		s.sweep.Do(func() { s.removeAbandoned(request.Settings) })
	})
	return started
}

func (s *Store) update(request Request, looksUp bool) error {
	ctx, cancel := context.WithTimeoutCause(s.ctx, installTimeout, fmt.Errorf("it took more than %s", installTimeout))
	defer cancel()
	home := s.folderOf(request.Server)
	isEnough := func(install *Install) bool {
		return install != nil && (!looksUp || request.Line.isPinned() && install.RuntimeStamp == stampOf(install.Runtime))
	}
	if isEnough(s.reopen(request)) { // a store that cannot be written serves too
		home.tryPrune(1)
		return nil
	}
	lock, err := home.lock(ctx)
	if err != nil {
		return fmt.Errorf("%w; give --state-dir a folder that the bridge may write", err)
	}
	defer func() { _ = lock.Close() }()
	defer home.prune(1)
	current := s.reopen(request) // another bridge may have had the lock
	if isEnough(current) {
		return nil
	}
	home.prune(1)
	if current == nil {
		return s.install(ctx, request, nil)
	}
	select {
	case s.lookups <- struct{}{}:
		defer func() { <-s.lookups }()
		return s.install(ctx, request, &current.record)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Store) install(ctx context.Context, request Request, current *record) error {
	home := s.folderOf(request.Server)
	dir := home.newDir()
	built, err := s.build(ctx, request, dir, current)
	if err != nil || built == nil {
		return err
	}
	built.Key = request.Line.key(request.Server)
	if err := home.commit(dir, *built); err != nil {
		return err
	}
	s.reopen(request)
	request.Progress("installed " + built.Package + "@" + built.Version)
	return nil
}

// removeAbandoned removes the installs of servers that have left the settings. Not at once: they may be another bridge's.
func (s *Store) removeAbandoned(settings *config.Settings) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		home := folder(filepath.Join(s.dir, entry.Name()))
		isConfigured := slices.ContainsFunc(settings.Servers, func(server config.Server) bool { return s.folderOf(&server) == home })
		if !isConfigured && home.isAbandoned() {
			home.tryPrune(0)
		}
	}
}

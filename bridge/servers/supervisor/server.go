package supervisor

import (
	"context"
	"slices"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/pool"
	"mcpbridge/bridge/servers/prestart"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wait"
)

// Server is one configured server. It is safe for concurrent use.
type Server struct {
	Config    *config.Server
	Seniority int
	Pool      pool.Pool
	Lists     *lists.Common
	Log       *serverlog.Log

	output   *serverlog.Output
	history  history
	likeness likeness
	observer Observer
	packages Packages
	registry *pool.Registry
	writes   *prestart.Writes
	// spare is nil for a server that keeps none.
	spare *prestart.Starter
	// retired is closed once it takes no calls, and its spare is gone.
	retired chan struct{}
	// Early is nil for a server whose processes do not start ahead of their users.
	Early *prestart.Early
}

// legacy is what a server takes over from the one of its name that a reload replaces.
type legacy struct {
	seniority int
	log       *serverlog.Log
	listing   *catalog.Listing
	writes    *prestart.Writes
	retired   <-chan struct{}
}

func firstOfItsName(seniority int) legacy {
	retired := make(chan struct{})
	close(retired)
	return legacy{seniority: seniority, log: &serverlog.Log{}, writes: &prestart.Writes{}, retired: retired}
}

func (s *Server) legacy() legacy {
	return legacy{s.Seniority, s.Log, s.Lists.Listing(), s.writes, s.retired}
}

// newServer is the one place that chooses by scope and features.
func newServer(supervisor *Supervisor, settings *config.Server, from legacy) *Server {
	options := supervisor.options
	s := &Server{
		Config: settings, Seniority: from.seniority, Lists: lists.NewCommon(settings, options.Lists), Log: from.log,
		output: serverlog.NewOutput(settings.Name, from.log, options.Log), observer: options.Observer, registry: supervisor.registry,
		packages: options.Packages, writes: from.writes, retired: make(chan struct{}),
	}
	if !s.Lists.IsSettled() {
		s.Lists.Set(from.listing) // its tools stay listed while it restarts
	}
	events := events{s}
	instances := instance.Options{Observer: events, Output: s.output, Writes: s.writes, DemandChanged: supervisor.admission.DemandChanged}
	starter := supervisor.admission.Starter(settings, launch.NewLauncher(settings, options.Dial, s.output, events.renewed))
	if options.Accounts != nil {
		starter = launch.WithAccounts(options.Accounts, starter)
	}
	if prestart.Applies(settings) && !options.InCluster {
		s.spare = prestart.New(starter, s.writes)
		starter = s.spare
	} else if prestart.StartsEarly(settings) {
		s.Early = supervisor.reserve.Wrap(settings, starter)
		starter = s.Early
	}
	newInstance := func(plan *launch.Plan) *instance.Instance {
		own := instances
		own.Writes = supervisor.reserve.Watch(settings, plan, s.writes)
		added := instance.New(plan, own)
		s.registry.Run(added, starter, from.retired)
		return added
	}
	switch {
	case !settings.Startable():
		s.Pool = pool.Off{Reason: s.Unavailable(launch.Key{})}
	case s.PerOwner():
		s.Pool = pool.NewPerUser(settings, newInstance)
	default:
		s.Pool = pool.NewShared(settings, newInstance)
	}
	return s
}

func (s *Server) start() {
	if s.Config.Error != "" && !s.Config.Disabled {
		s.output.Logger.Error("server cannot start", "error", s.Config.Error)
	}
	if !s.Lists.IsRemembered() {
		s.Pool.StartCommon()
	}
	if s.Config.Startable() {
		go s.updateInBackground()
	}
	s.observer.StateChanged(s)
}

// retire refuses new calls and ends each process when its calls have. It waits for the spare, which may hold a port or a lock.
func (s *Server) retire() {
	s.Pool.Retire()
	s.Lists.Settle()
	if s.spare != nil {
		<-s.spare.Close()
	}
	if s.Early != nil {
		s.Early.Close()
	}
	close(s.retired)
}

// PerOwner reports whether each user or session gets a separate process.
func (s *Server) PerOwner() bool { return s.Config.Scope != config.ScopeShared }

// WantsAccount reports whether the server has refused to start for someone who had not signed in.
func (s *Server) WantsAccount() bool { return s.history.wantsAccount.Load() }

// Listing returns what the server offers under a key, or nil if it has not listed.
func (s *Server) Listing(key launch.Key) *catalog.Listing {
	common := s.Lists.Listing()
	if key.Owner == "" {
		return common
	}
	own := s.Pool.Find(key)
	if own == nil || own.Listing() == nil {
		return common
	}
	// What a process has added to the common lists ends with it.
	if listing := own.Listing(); common == nil || listing == common || own.Status().State != instance.Idle {
		return listing
	}
	return common
}

// ListsAlike reports whether Listing gives every key the same as common, which may be nil.
func (s *Server) ListsAlike(common *catalog.Listing) bool { return s.likeness.allAre(common) }

// Problems says what a listing of the server's leaves out, and which overrides do not fit it.
func (s *Server) Problems(listing *catalog.Listing) []string {
	return slices.Concat(listing.Problems(), listing.OverrideProblems(s.Config))
}

// Dismiss ends the processes of a session that is over.
func (s *Server) Dismiss(owner string) {
	if !s.PerOwner() {
		return
	}
	for _, own := range s.Pool.Instances(owner) {
		own.Retire()
	}
}

// Restart ends the server's processes once their calls have, or after drainTimeout, and returns when the server has started again.
// New calls wait for the old process that would have served them. Users and sessions get a new process at their next call.
// An unpinned package is looked up first.
func (s *Server) Restart(ctx context.Context, drainTimeout time.Duration) error {
	if !s.Config.Startable() {
		return s.Unavailable(launch.Key{})
	}
	s.updateForRestart(ctx)
	if wait.IsClosed(s.retired) {
		return instance.ErrRetired
	}
	return s.restart(ctx, "restarting on request", drainTimeout)
}

func (s *Server) restart(ctx context.Context, why string, drainTimeout time.Duration) error {
	s.output.Report(why)
	s.history.restart()
	var ends []<-chan struct{}
	if s.spare != nil {
		ends = append(ends, s.spare.Discard())
	}
	if s.Early != nil {
		ends = append(ends, s.Early.Discard()...)
	}
	for _, old := range s.registry.OfServer(s.Config.Name) {
		ends = append(ends, old.Restart(drainTimeout))
	}
	s.observer.StateChanged(s)
	started := make(chan *instance.Instance, 1)
	go func() { // it goes on even if the operator does not wait
		for _, end := range ends {
			<-end
		}
		started <- s.Pool.StartCommon()
	}()
	select {
	case first := <-started:
		if first == nil {
			return nil
		}
		return first.AwaitStart(ctx, 0)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Package supervisor makes the running servers match the settings. A Server is its config, pool, lists and log.
package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/pool"
	"mcpbridge/bridge/servers/prestart"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/tools/catalog"
)

// Observer hears what happens to servers. Its methods are called with no lock held, and must not block.
// An owner is a launch.Key's. An empty one stands for the server as a whole.
type Observer interface {
	// Listed says that there are new lists of these kinds.
	Listed(server *Server, key launch.Key, changed []catalog.Kind)
	// StateChanged says that a server's state may have changed for everybody.
	StateChanged(*Server)
	// OwnStateChanged says that an owner's process has begun or ceased to fail.
	OwnStateChanged(server *Server, owner string, status Status)
	// Lost says that an owner's process has exited or been evicted.
	Lost(server *Server, owner string, status Status)
	// Notified passes on a notification that belongs to no call and is about no list.
	Notified(server *Server, from *instance.Instance, method string, params []byte)
	// Topics returns what callers have subscribed to on a server's process.
	Topics(server, owner string) map[upstream.Topic]bool
}

// Options are what a Supervisor is made with.
type Options struct {
	Dial launch.Dialer
	// Accounts is nil where no server needs one.
	Accounts launch.Accounts
	Observer Observer
	Limits   pool.Limits
	// Lists is nil where nothing can be remembered.
	Lists lists.Cache
	// Packages may be nil.
	Packages Packages
	// InCluster turns spares off, since a node does not see the writes of the others.
	InCluster bool
	// Node says when and for whom processes may start early. Only Expect needs it.
	Node prestart.Node
	Log  *slog.Logger
}

// Supervisor runs a set of servers. It is safe for concurrent use.
type Supervisor struct {
	options   Options
	registry  *pool.Registry
	admission *pool.Admission
	reserve   *prestart.Reserve
	scheduler *prestart.Scheduler

	mu            sync.Mutex
	servers       []*Server
	nextSeniority int
}

// New makes a supervisor with no servers.
func New(options Options) *Supervisor {
	if options.Packages == nil {
		options.Packages = noPackages{}
	}
	s := &Supervisor{options: options, registry: pool.NewRegistry(), admission: pool.NewAdmission(options.Limits)}
	s.reserve = prestart.NewReserve(options.InCluster)
	s.scheduler = prestart.NewScheduler(s.reserve, options.Node, s.admission.HasHeadroom)
	return s
}

// Apply makes the running set match the settings. A server that is unchanged keeps running; one that is changed or gone finishes
// its calls first. publish gets the new set, in the order of the settings, before any old server refuses a call.
func (s *Supervisor) Apply(wanted []config.Server, publish func([]*Server)) {
	previous, next := s.replace(wanted)
	publish(next)
	var retiring sync.WaitGroup // one server's slow spare must not hold up the calls of another's replacement
	for _, old := range previous {
		if !slices.Contains(next, old) {
			retiring.Go(old.retire)
		}
	}
	retiring.Wait()
	for _, old := range previous {
		if named(next, old.Config.Name) == nil {
			old.Log.Close()
		}
	}
	for _, server := range next {
		if !slices.Contains(previous, server) {
			server.start()
		}
	}
}

func (s *Supervisor) replace(wanted []config.Server) (previous, next []*Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range wanted {
		settings := &wanted[i]
		server := named(s.servers, settings.Name)
		switch {
		case server == nil:
			server = newServer(s, settings, firstOfItsName(s.nextSeniority))
			s.nextSeniority++
		case reflect.DeepEqual(server.Config, settings):
		case server.Config.Startable() && settings.Error != "" && !settings.Disabled:
			server.output.Logger.Error("server keeps its previous settings", "error", settings.Error)
		default:
			server = newServer(s, settings, server.legacy())
		}
		next = append(next, server)
	}
	previous, s.servers = s.servers, next
	return previous, next
}

func named(servers []*Server, name string) *Server {
	for _, server := range servers {
		if server.Config.Name == name {
			return server
		}
	}
	return nil
}

// EndProcessesOf ends the processes that were started for a user once their calls have finished, and returns when they have exited.
func (s *Supervisor) EndProcessesOf(ctx context.Context, user string) error {
	// The early ones go first, since an instance may take one until then.
	early := s.reserve.EndProcessesOf(ctx, user)
	return errors.Join(early, s.registry.EndProcessesOf(ctx, user))
}

// ServersRunningFor names the server of each process that runs for a user.
func (s *Supervisor) ServersRunningFor(user string) (names []string) {
	for _, own := range s.registry.OfUser(user) {
		if own.Status().State != instance.Idle {
			names = append(names, own.Plan.Server.Name)
		}
	}
	return names
}

// Process is one that runs now.
type Process struct {
	// User is empty for one that is shared, or that only lists.
	Server, User string
	State        State
	// Memory is in bytes, and is 0 where it cannot be measured.
	Memory   int64
	LastExit string
}

// Processes describes those of a user, or with "" all of them.
func (s *Supervisor) Processes(user string) (processes []Process) {
	s.mu.Lock()
	servers := s.servers
	s.mu.Unlock()
	for _, server := range servers {
		for _, own := range s.registry.OfServer(server.Config.Name) {
			status := own.Status()
			state := server.stateOf(own, status)
			if state == Idle || user != "" && own.Plan.User != user {
				continue
			}
			exit := Status{LastExit: status.Reason, Explanation: status.Explanation}.ExplainedExit()
			processes = append(processes, Process{server.Config.Name, own.Plan.User, state, own.Memory(), exit})
		}
	}
	for _, early := range s.reserve.Waiting() {
		if user == "" || early.User == user {
			processes = append(processes, Process{Server: early.Server, User: early.User, State: Ready, Memory: early.Conn.Usage().Memory})
		}
	}
	return processes
}

// Expect has a user's processes started if the node has nothing better to do. It returns at once.
func (s *Supervisor) Expect(sign prestart.Sign) { s.scheduler.Expect(sign) }

// Forget drops a deleted user's habits, and their lines in the servers' logs.
func (s *Supervisor) Forget(user string) {
	s.scheduler.Forget(user)
	s.mu.Lock()
	servers := s.servers
	s.mu.Unlock()
	for _, server := range servers {
		server.Log.Forget(user)
	}
}

// EarlyStarts counts what the users who needed a process have found.
func (s *Supervisor) EarlyStarts() prestart.Outcomes { return s.reserve.Outcomes() }

// Usage is what all processes take of the node's limits.
func (s *Supervisor) Usage() pool.Usage { return s.admission.Usage() }

// Close ends every process and waits until all are gone.
func (s *Supervisor) Close() {
	s.scheduler.Close()
	s.registry.Close()
	s.Apply(nil, func([]*Server) {})
	s.admission.Close()
}

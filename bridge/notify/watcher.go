package notify

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"mcpbridge/bridge"
	"mcpbridge/bridge/servers/instance"
	"mcpbridge/bridge/servers/supervisor"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
)

const maxSubscribedURI = 8 << 10

// Watcher hears the notices that its caller may see. It is safe for concurrent use.
type Watcher struct {
	notifier *Notifier
	opener   bridge.Caller
	// header is that of the caller's latest request, which may choose its process.
	header atomic.Value
	hear   func(Notice)
	closed atomic.Bool
	// subscribed is guarded by subscriptions.mu.
	subscribed map[subscription]bool
}

func (w *Watcher) caller() *bridge.Caller {
	caller := w.opener
	caller.Header = w.header.Load().(http.Header)
	return &caller
}

// uses reports whether a process serves the watcher. One with an empty key serves everybody.
func (w *Watcher) uses(server *supervisor.Server, processKey string) bool {
	return processKey == "" || w.caller().ProcessKey(server).Owner == processKey
}

// Follow takes up the headers of a later request by the same caller. If they choose another process, the subscriptions move there.
func (w *Watcher) Follow(header http.Header) {
	w.header.Store(header)
	for _, server := range w.notifier.directory.Routing().Servers {
		if !server.Config.TakesCredentials() {
			continue
		}
		to := process{server.Config.Name, w.caller().ProcessKey(server).Owner}
		if left := w.notifier.subscriptions.move(w, to); left != nil {
			w.topicsChanged(append(left, to)...)
			go w.start(server)
		}
	}
}

// start makes sure that the watcher's process of a server runs, which then takes up its subscriptions.
func (w *Watcher) start(server *supervisor.Server) {
	defer fault.Recover(nil)
	if lease, err := server.Pool.Acquire(context.Background(), w.caller().ProcessOwner(), instance.ReadOnly); err == nil {
		lease.Release()
	}
}

// Subscribe makes the watcher hear of updates to a resource.
func (w *Watcher) Subscribe(ctx context.Context, uri string) error {
	if len(uri) > maxSubscribedURI {
		return fault.New(fault.InvalidArguments, "a URI to subscribe to may have up to %d bytes", maxSubscribedURI)
	}
	route, err := w.notifier.router.Resource(ctx, w.caller(), uri)
	if err != nil {
		return err
	}
	server := route.Server
	if !server.Listing(w.caller().ProcessKey(server)).Has("resources", "subscribe") {
		return fault.New(fault.InvalidArguments, "server %q does not report updates to its resources", server.Config.Name)
	}
	lease, err := server.Pool.Acquire(ctx, w.caller().ProcessOwner(), instance.ReadOnly)
	if errors.Is(err, instance.ErrRetired) && w.notifier.directory.Routing() != route.Routing {
		return w.Subscribe(ctx, uri)
	}
	if err != nil {
		return err
	}
	return w.subscribe(ctx, lease, upstream.Topic{Filter: upstream.ResourceFilter, ID: uri})
}

// SubscribeTask makes the watcher hear of changes to one of its caller's tasks.
func (w *Watcher) SubscribeTask(ctx context.Context, id string) error {
	task, err := w.notifier.tasks.Find(w.caller(), id)
	if err != nil {
		return err
	}
	lease, err := task.Instance.Rejoin(ctx)
	if err != nil {
		return err
	}
	return w.subscribe(ctx, lease, upstream.Topic{Filter: upstream.TaskFilter, ID: task.UpstreamID})
}

func (w *Watcher) subscribe(ctx context.Context, lease instance.Lease, topic upstream.Topic) error {
	defer lease.Release()
	wanted := subscription{processOf(lease.Instance), topic}
	if err := w.notifier.subscriptions.add(w, wanted); err != nil {
		return err
	}
	err := lease.Upkeep().Subscribe(ctx, topic)
	if err != nil {
		w.notifier.subscriptions.remove(w, func(s subscription) bool { return s == wanted })
	}
	w.topicsChanged(wanted.process) // for the other replicas
	return err
}

// Unsubscribe undoes Subscribe.
func (w *Watcher) Unsubscribe(uri string) {
	topic := upstream.Topic{Filter: upstream.ResourceFilter, ID: uri}
	w.topicsChanged(w.notifier.subscriptions.remove(w, func(s subscription) bool { return s.topic == topic })...)
}

func (w *Watcher) topicsChanged(processes ...process) {
	for _, changed := range processes {
		server := w.notifier.directory.Routing().ServerNamed(changed.server)
		if server == nil {
			continue
		}
		for _, serving := range server.Pool.Instances(changed.key) {
			if upkeep := serving.Upkeep(); upkeep != nil {
				upkeep.TopicsChanged()
			}
		}
	}
}

// RootsChanged passes a session's word that its roots have changed to those of its processes that may know them.
func (w *Watcher) RootsChanged(ctx context.Context) {
	defer fault.Recover(nil)
	for _, server := range w.notifier.directory.Routing().ServersFor(w.caller()) {
		if !server.Config.ClientRoots {
			continue
		}
		for _, own := range server.Pool.Instances(w.caller().SessionID) {
			if lease, err := own.Acquire(ctx, instance.ReadOnly); err == nil {
				if !lease.Conn.Server.Stateless() {
					lease.Conn.Notify(mcp.RootsChanged, nil)
				}
				lease.Release()
			}
		}
	}
}

// Close ends the watch, and the processes that served only its session.
func (w *Watcher) Close() {
	w.closed.Store(true)
	w.notifier.forget(w)
	w.topicsChanged(w.notifier.subscriptions.remove(w, func(subscription) bool { return true })...)
	if session := w.caller().SessionID; session != "" {
		for _, server := range w.notifier.directory.Routing().Servers {
			server.Dismiss(session)
		}
	}
}

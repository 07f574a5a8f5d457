package prestart

import (
	"context"
	"sync"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wait"
)

// maxReserved bounds the processes that a flood of tokens starts in vain.
const maxReserved = 64

// Outcomes counts the processes that users have needed, by how far their early start had come.
type Outcomes struct{ Ready, Starting, None int }

type userServer struct{ user, server string }

func keyOf(plan *launch.Plan) userServer { return userServer{plan.User, plan.Server.Name} }

// Reserve holds a node's early processes, and ends those that a write makes stale. It is safe for concurrent use.
type Reserve struct {
	inCluster bool
	habits    habits

	mu sync.Mutex
	// held keeps each until it has exited. One that has failed stays until its TTL, so that it is not tried at every sign.
	held map[userServer]*reserved
	// inUse counts the processes that instances have, or are starting.
	inUse map[userServer]int
	// writing counts the writes under way.
	writing  map[*writer]int
	outcomes Outcomes
}

// NewReserve makes an empty reserve.
func NewReserve(inCluster bool) *Reserve {
	return &Reserve{inCluster: inCluster, held: map[userServer]*reserved{}, inUse: map[userServer]int{}, writing: map[*writer]int{}}
}

// Wrap wraps the Starter of a server that StartsEarly.
func (r *Reserve) Wrap(server *config.Server, next launch.Starter) *Early {
	return &Early{server: server, next: next, reserve: r}
}

func (r *Reserve) isFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	running := 0
	for _, held := range r.held {
		if !wait.IsClosed(held.done) {
			running++
		}
	}
	return running >= maxReserved
}

// renew extends the TTL of the process that a plan already has, and reports whether there is one.
func (r *Reserve) renew(plan *launch.Plan) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.held[keyOf(plan)]
	if held == nil || held.isWanted.Load() || !isLaunchedAlike(held.plan, plan) {
		return r.inUse[keyOf(plan)] > 0
	}
	if !wait.IsClosed(held.done) {
		held.expiry.Reset(held.ttl())
	}
	return true
}

// start starts a process, unless its user has one or it would be stale at once. It ends when revoked does.
func (r *Reserve) start(revoked context.Context, starter *Early, plan *launch.Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := keyOf(plan)
	if starter.closed.Load() || revoked.Err() != nil || r.inUse[key] > 0 {
		return
	}
	process, ctx := newSpare(plan)
	added := &reserved{spare: process, starter: starter}
	for w := range r.writing {
		if w.outdates(added) {
			process.discard()
			return
		}
	}
	expired, expire := context.WithCancel(revoked)
	added.expiry = time.AfterFunc(added.ttl(), expire)
	previous := r.held[key]
	if previous != nil {
		previous.end()
	}
	r.held[key] = added
	go added.runAfter(ctx, previous)
	context.AfterFunc(expired, func() { r.remove(added) })
}

// remove ends a process unless an instance has claimed it.
func (r *Reserve) remove(expired *reserved) {
	expired.expiry.Stop()
	for _, gone := range r.discard(func(held *reserved) bool { return held == expired }) {
		<-gone
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if key := keyOf(expired.plan); r.held[key] == expired {
		delete(r.held, key)
	}
}

// discard ends the processes that match, and returns channels that are closed when they are gone.
func (r *Reserve) discard(matches func(*reserved) bool) (gone []<-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, held := range r.held {
		if matches(held) {
			held.end()
			gone = append(gone, held.done)
		}
	}
	return gone
}

// EndProcessesOf ends a user's early processes, and returns when they have exited.
func (r *Reserve) EndProcessesOf(ctx context.Context, user string) error {
	for _, gone := range r.discard(func(held *reserved) bool { return held.plan.User == user }) {
		if err := wait.For(ctx, gone); err != nil {
			return err
		}
	}
	return nil
}

// Waiting is an early process that no call has taken yet.
type Waiting struct {
	Server, User string
	Conn         *upstream.Conn
}

// Waiting returns those that are running.
func (r *Reserve) Waiting() (all []Waiting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, held := range r.held {
		if conn := held.conn.Load(); conn != nil && !conn.Ended() {
			all = append(all, Waiting{key.server, key.user, conn})
		}
	}
	return all
}

// claim notes that an instance is starting a process, until release. It returns the early one, or nil, for the caller to take.
func (r *Reserve) claim(starter *Early, key userServer) *reserved {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inUse[key]++
	held := r.held[key]
	if held == nil {
		return nil
	}
	delete(r.held, key)
	held.expiry.Reset(0)         // which now only frees its watch of the credential
	if held.starter != starter { // a reload has come between
		held.discard()
	}
	return held
}

func (r *Reserve) release(key userServer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inUse[key]--
	if r.inUse[key] == 0 {
		delete(r.inUse, key)
	}
}

func (r *Reserve) countTaken(wasReady bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if wasReady {
		r.outcomes.Ready++
	} else {
		r.outcomes.Starting++
	}
}

func (r *Reserve) countMissed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcomes.None++
}

// Outcomes are those so far.
func (r *Reserve) Outcomes() Outcomes {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outcomes
}

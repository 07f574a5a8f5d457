package prestart

import (
	"cmp"
	"context"
	"slices"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/wait"
)

const (
	// idleWindow is how long the cores are watched before each start. It lets the last one show, and so paces them.
	idleWindow = 50 * time.Millisecond
	// lookupTimeout keeps a storage that hangs from holding up the signs for good.
	lookupTimeout = 2 * time.Second
)

// Node is what early starts need to know of the bridge that they run in.
type Node interface {
	// IsIdleFor watches the cores for a while, and reports whether they had time to spare.
	IsIdleFor(context.Context, time.Duration) bool
	// Owns reports whether a user's processes are to run here.
	Owns(ctx context.Context, user string) bool
}

// Scheduler turns signs into early starts, one at a time, while the node is idle. It is safe for concurrent use.
type Scheduler struct {
	reserve     *Reserve
	node        Node
	hasHeadroom func() bool
	signs       signs
	wake        chan struct{}
	stop        context.CancelFunc
	done        chan struct{}
}

// NewScheduler schedules until Close. hasHeadroom is the admission's.
func NewScheduler(reserve *Reserve, node Node, hasHeadroom func() bool) *Scheduler {
	ctx, stop := context.WithCancel(context.Background())
	s := &Scheduler{
		reserve: reserve, node: node, hasHeadroom: hasHeadroom, wake: make(chan struct{}, 1), stop: stop, done: make(chan struct{}),
	}
	go s.run(ctx)
	return s
}

// Expect queues a sign, and returns at once.
func (s *Scheduler) Expect(sign Sign) {
	s.signs.push(sign)
	wait.Wake(s.wake)
}

// Forget drops a user's signs and habits.
func (s *Scheduler) Forget(user string) {
	s.signs.remove(func(sign *queuedSign) bool { return sign.User == user })
	s.reserve.habits.forget(user)
}

// Close returns once nothing more will start.
func (s *Scheduler) Close() {
	s.stop()
	<-s.done
}

func (s *Scheduler) run(ctx context.Context) {
	defer close(s.done)
	for wait.For(ctx, s.wake) == nil {
		for ctx.Err() == nil && s.signs.newest() != nil {
			if s.node.IsIdleFor(ctx, idleWindow) && s.hasHeadroom() && !s.reserve.isFull() {
				s.startNext(ctx)
			}
		}
	}
}

// startNext works through the signs until one leads to a start. It gives up once what is known of the cores is out of date.
func (s *Scheduler) startNext(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < idleWindow; {
		sign := s.signs.newest()
		if sign == nil || s.startFor(ctx, sign) {
			return
		}
		s.signs.remove(func(other *queuedSign) bool { return other == sign })
	}
}

// startFor starts the likeliest process that a sign's user lacks, and reports whether there was one.
func (s *Scheduler) startFor(ctx context.Context, sign *queuedSign) bool {
	owner, servers := sign.Resolve(ctx)
	if owner == nil || !owner.OnePerson {
		return false
	}
	var names []string
	starters, plans := map[string]*Early{}, map[string]*launch.Plan{}
	for _, starter := range servers {
		name := starter.server.Name
		if sign.Server != "" && sign.Server != name {
			continue
		}
		if plan := starter.planFor(*owner); plan != nil {
			names = append(names, name)
			starters[name], plans[name] = starter, plan
		}
	}
	for _, name := range s.reserve.habits.guess(sign.User, names) {
		if slices.Contains(sign.tried, name) || s.reserve.renew(plans[name]) {
			continue
		}
		if !s.node.Owns(ctx, sign.User) {
			if sign.PassOn != nil {
				sign.PassOn(ctx)
			}
			return false
		}
		sign.tried = append(sign.tried, name)
		s.reserve.start(cmp.Or(owner.Revoked, context.Background()), starters[name], plans[name])
		return true
	}
	return false
}

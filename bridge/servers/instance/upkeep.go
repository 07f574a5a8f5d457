package instance

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"mcpbridge/bridge/servers/launch"
	"mcpbridge/bridge/servers/lists"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wait"
)

// A process that is silent this long after a ping is restarted. Between the two, its call timeout applies.
const (
	minSilence = 5 * time.Second
	maxSilence = 5 * time.Minute
)

// Upkeep is the work that a running process needs besides its calls. It is safe for concurrent use.
type Upkeep struct {
	Lists *lists.Tracker

	plan          *launch.Plan
	log           *slog.Logger
	conn          *upstream.Conn
	subscriptions *upstream.Subscriptions
	// topics returns those that are wanted now.
	topics                    func() map[upstream.Topic]bool
	pingWanted, topicsChanged chan struct{}
}

// RequestPing asks for a check that the process still answers, after a call to it timed out.
func (u *Upkeep) RequestPing() {
	u.conn.TimedOut()
	wait.Wake(u.pingWanted)
}

// TopicsChanged makes the process's subscriptions follow the observer's Topics.
func (u *Upkeep) TopicsChanged() { wait.Wake(u.topicsChanged) }

// Subscribe starts the reports on a topic, with the server's error if it refuses.
func (u *Upkeep) Subscribe(ctx context.Context, topic upstream.Topic) error {
	return u.subscriptions.Add(ctx, topic)
}

// run returns why the process must end.
func (u *Upkeep) run(ctx context.Context) error {
	silence := min(max(u.plan.Server.CallTimeout, minSilence), maxSilence)
	u.TopicsChanged()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-u.conn.Done():
			return u.conn.Err()
		case <-u.topicsChanged:
			u.followTopics(ctx)
		case <-u.pingWanted:
			if !upstream.Responsive(ctx, u.conn, silence) {
				return fmt.Errorf("it stopped answering: a call timed out, and it was silent for %s after a ping", silence)
			}
		}
	}
}

func (u *Upkeep) followTopics(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, u.plan.Server.StartTimeout)
	defer cancel()
	for topic := range u.topics() {
		if err := u.subscriptions.Add(ctx, topic); err != nil && ctx.Err() == nil {
			u.log.Warn("could not renew a subscription", "error", u.plan.Redact(err.Error()))
		}
	}
	renewed := u.subscriptions.Renew(ctx)
	interrupted := u.subscriptions.Keep(ctx, u.topics)
	if renewed || interrupted {
		u.Lists.Invalidate()
	}
}

// Package activity counts each user's calls and keeps their last failures, for an operator who looks into one user.
package activity

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/wire/fault"
)

const (
	// MaxDetail bounds the text of a failure, in bytes.
	MaxDetail = 500

	maxFailures = 10
	// maxWeight bounds all users together. A user weighs 1, and so does each of their failures.
	maxWeight = 20_000
	// The log takes this many failures each second, and more in a burst.
	loggedPerSecond, loggedAtOnce = 10, 100
)

// Failure is one call that did not succeed.
type Failure struct {
	Time                    time.Time
	RequestID, Server, Tool string
	Code                    fault.Code
	Detail                  string
	// IsRefusal is set for a call that a gate turned away.
	IsRefusal bool
}

// Summary is one user's calls on this node.
type Summary struct {
	// Since is when the counting began.
	Since                  time.Time
	Calls, Failed, Refused int64
	// Failures are the latest, newest first.
	Failures []Failure
}

type user struct {
	Summary
	owner string
	node  *share.Node[*user]
}

// Tracker is safe for concurrent use. When it is full, it drops a user of the app that has most.
type Tracker struct {
	log     *slog.Logger
	logRate *rate.Limiter

	mu      sync.Mutex
	byOwner map[string]*user
	queue   share.Queue[*user]
}

// New makes a tracker that also logs each failure.
func New(log *slog.Logger) *Tracker {
	return &Tracker{log: log, logRate: rate.NewLimiter(loggedPerSecond, loggedAtOnce), byOwner: map[string]*user{}}
}

// Succeed counts a call.
func (t *Tracker) Succeed(principal *auth.Principal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	u := t.userOf(principal)
	u.Calls++
	u.node.Renew()
}

// Fail counts a call, and keeps why it failed.
func (t *Tracker) Fail(principal *auth.Principal, failure Failure) {
	failure.Time, failure.Detail = time.Now(), strings.Clone(strings.ToValidUTF8(failure.Detail, ""))
	t.logFailure(principal, failure)
	t.mu.Lock()
	defer t.mu.Unlock()
	u := t.userOf(principal)
	u.Calls++
	if failure.IsRefusal {
		u.Refused++
	} else {
		u.Failed++
	}
	u.Failures = slices.Insert(u.Failures[:min(len(u.Failures), maxFailures-1)], 0, failure)
	t.queue.Remove(u.node)
	t.enqueue(principal, u)
}

// logFailure leaves out a text that may hold what a user or a tool has written.
func (t *Tracker) logFailure(principal *auth.Principal, failure Failure) {
	if !t.logRate.Allow() {
		return
	}
	attributes := []any{"request_id", failure.RequestID, "user", principal.Label(), "tool", failure.Tool, "code", failure.Code}
	if slices.Contains([]fault.Code{fault.ServerFailed, fault.ServerUnavailable, fault.Timeout, fault.Overloaded}, failure.Code) {
		attributes = append(attributes, "detail", failure.Detail)
	}
	t.log.Info("a call failed", attributes...)
}

func (t *Tracker) userOf(principal *auth.Principal) *user {
	owner := principal.Owner()
	u := t.byOwner[owner]
	if u == nil {
		u = &user{owner: owner, Summary: Summary{Since: time.Now()}}
		t.enqueue(principal, u)
	}
	return u
}

// enqueue makes room first, so that it never drops the user whom it adds.
func (t *Tracker) enqueue(principal *auth.Principal, u *user) {
	weight := 1 + len(u.Failures)
	for t.queue.Weight()+weight > maxWeight {
		t.drop(t.queue.Next())
	}
	t.byOwner[u.owner] = u
	u.node = t.queue.Push(principal.Claimant().Group, u, weight)
}

func (t *Tracker) drop(u *user) {
	t.queue.Remove(u.node)
	delete(t.byOwner, u.owner)
}

// Of is zero for an owner who has made no call.
func (t *Tracker) Of(owner string) Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	u := t.byOwner[owner]
	if u == nil {
		return Summary{}
	}
	summary := u.Summary
	summary.Failures = slices.Clone(u.Failures)
	return summary
}

// Erase forgets an owner. It never fails.
func (t *Tracker) Erase(_ context.Context, owner string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if u := t.byOwner[owner]; u != nil {
		t.drop(u)
	}
	return nil
}

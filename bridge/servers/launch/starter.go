package launch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/share"
)

// Starter gets a process through its handshake. Admission and spares are Starters that wrap a Launcher.
type Starter interface {
	Start(context.Context, Request) (*Process, error)
}

// Request is one try at starting a process.
type Request struct {
	Plan     *Plan
	Occupant Occupant
	// Notify takes the notifications that belong to no call.
	Notify func(method string, params []byte)
	// Dialed, if set, hears of each transport before its handshake.
	Dialed func(upstream.Transport)
	// Account is set by WithAccounts.
	Account Account
	// IsFirst is set unless the same process has been tried before.
	IsFirst bool
}

// Priority orders the starts that wait.
type Priority int

// The priorities, highest first.
const (
	// ForCall is for a process that a caller is waiting for.
	ForCall Priority = iota
	// ForLists is for one that must run to be listed.
	ForLists
	// Ahead is for one that nobody needs yet. It takes only what is free, and evicts nothing.
	Ahead
)

// Occupant is whoever a process runs for, as admission sees it. Its methods must not block.
type Occupant interface {
	Priority() Priority
	// Queued says why there is no room for the process yet, and Admitted that it is starting.
	Queued(noRoom error)
	Admitted()
	// IdleSince is when the process was last used. isIdle is false while it is in use.
	IdleSince() (since time.Time, isIdle bool)
	// Evict ends the process if it is still idle, and reports whether it did.
	Evict(reason string) bool
	// Yield holds new calls back for up to limit, and ends the process if those that run have finished by then.
	Yield(reason string, limit time.Duration)
}

// Slot is a process's share of the node's memory.
type Slot interface {
	// Assign hands it to another occupant, unless that would be more than the claimant's share.
	Assign(share.Claimant, Occupant) bool
}

// Process is a server that has been through its handshake.
type Process struct {
	Conn   *upstream.Conn
	Stderr *serverlog.Stderr
	// Began is when it was launched.
	Began time.Time
	// Slot is set by admission.
	Slot Slot
	// Account is the one that it was started with.
	Account Account
	// Redact is its plan's, and also masks the secrets of its Account.
	Redact func(string) string

	server *config.Server
}

// StartError is a start that failed.
type StartError struct {
	Err error
	// Explanation is the line of stderr that most likely says why.
	Explanation string

	// redacted is the text of Err, without the process's secrets.
	redacted string
}

func (e *StartError) Error() string { return e.redacted }

func (e *StartError) Unwrap() error { return e.Err }

// Abandon ends a process that did not come up, and returns a *StartError. If it had already exited, that is the cause.
func (p *Process) Abandon(err error) error {
	if errors.Is(err, upstream.ErrNotSent) {
		<-p.Conn.Done()
	}
	exit := p.Conn.Err()
	p.Conn.Close()
	_, needsFreshStart := errors.AsType[*upstream.RetryError](err)
	switch {
	case exit == nil || needsFreshStart:
	case p.server.Confined && p.Stderr.MayShowRefusal():
		err = fmt.Errorf("it ended while starting: %w; it is confined to the paths that its entry names; %s", exit, config.OptOut)
	case p.server.Sandbox != nil && p.server.Wasm == "":
		err = fmt.Errorf("it ended while starting: %w; it is sandboxed, and its source folder may need to be in sandbox.read", exit)
	default:
		err = fmt.Errorf("it ended while starting: %w", exit)
	}
	return p.startError(err)
}

func (p *Process) startError(err error) error {
	return &StartError{Err: err, Explanation: p.Stderr.Explanation(), redacted: p.Redact(err.Error())}
}

// WithStartTimeout bounds a step of a start.
func WithStartTimeout(ctx context.Context, plan *Plan) (context.Context, context.CancelFunc) {
	limit := plan.Server.StartTimeout
	tooSlow := fmt.Errorf("no answer within %s: check that it is an MCP server, or raise startTimeout", limit)
	return context.WithTimeoutCause(ctx, limit, tooSlow)
}

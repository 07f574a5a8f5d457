package launch

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/wire/jsonrpc"
)

// slowStart is when a first start shows its stderr after all, since it may be asking the operator for something.
const slowStart = 3 * time.Second

// minMaskedLength keeps a short value from blotting out ordinary words of a result.
const minMaskedLength = 8

// Spec is what a Dialer needs to start one process of a server.
type Spec struct {
	// Server has its owner's values filled in, and Configured has none.
	Server, Configured *config.Server
	// Owner is the user whose process it is. It is empty for one that is shared, or that only lists.
	Owner string
	// Tokens is set for a remote server.
	Tokens upstream.Account
	// Stderr takes each line of diagnostics.
	Stderr func(line string)
	// Report takes what the bridge has to tell the operator about the process.
	Report func(text string)
	// Renewed is for a transport that replaces a process by itself, after that has failed.
	Renewed func(cause error)
}

// Dialer starts a process, or connects to a remote server.
type Dialer func(context.Context, Spec) (upstream.Transport, error)

// Launcher is the Starter that really starts one server's processes. What one of them shows, it remembers for the next.
type Launcher struct {
	server  *config.Server
	dial    Dialer
	output  *serverlog.Output
	renewed func(cause error)
	askers  *upstream.Askers
	// revision is the one that the last probe found.
	revision atomic.Value
}

// NewLauncher makes a server's launcher. renewed is Spec.Renewed.
func NewLauncher(server *config.Server, dial Dialer, output *serverlog.Output, renewed func(cause error)) *Launcher {
	l := &Launcher{server: server, dial: dial, output: output, renewed: renewed}
	if !server.NamesCalls() && !server.SharedByUsers() {
		l.askers = upstream.NewAskers(server.Asks)
	}
	return l
}

// Start implements Starter. It uses the revision that is pinned, the client's, or the one that a probe finds.
func (l *Launcher) Start(ctx context.Context, request Request) (*Process, error) {
	request.Plan = request.Plan.withSecrets(request.Account.Secrets)
	plan := request.Plan
	ctx, cancel := WithStartTimeout(ctx, plan)
	defer cancel()
	stderr := l.output.NewStderr(plan.User, plan.Redact)
	if request.IsFirst {
		defer time.AfterFunc(slowStart, stderr.Release).Stop()
	}
	startIn := func(revision string) (*Process, error) { return l.startIn(ctx, request, revision, stderr) }

	if plan.Server.Protocol != "" {
		return startIn(plan.Server.Protocol)
	}
	if plan.Hello.Revision != "" {
		process, err := startIn(plan.Hello.Revision)
		if _, refused := errors.AsType[*jsonrpc.Error](err); !refused && plan.Server.URL == "" || err == nil {
			return process, err
		}
	}
	revision, _ := l.revision.Load().(string)
	process, err := startIn(revision)
	if retry, ok := errors.AsType[*upstream.RetryError](err); ok {
		process, err = startIn(retry.Revision)
	}
	if err == nil {
		l.revision.Store(process.Conn.Server.Revision)
	} else if ctx.Err() == nil {
		l.revision.Store("") // an upgrade may have changed it
	}
	return process, err
}

// startIn probes the server if revision is empty.
func (l *Launcher) startIn(ctx context.Context, request Request, revision string, stderr *serverlog.Stderr) (*Process, error) {
	plan, server := request.Plan, request.Plan.Server
	spec := Spec{Server: server, Configured: l.server, Owner: plan.User, Stderr: stderr.Add, Report: l.output.Report, Renewed: l.renewed}
	spec.Tokens = request.Account.Tokens
	if revision == "" {
		spec.Stderr = stderr.WithoutProbeNoise()
	}
	process := &Process{Stderr: stderr, Began: time.Now(), Account: request.Account, Redact: plan.Redact, server: server}
	transport, err := l.dial(ctx, spec)
	if err != nil {
		return nil, process.startError(err)
	}
	if request.Dialed != nil {
		request.Dialed(transport)
	}
	process.Conn = upstream.New(transport, upstream.Options{
		Name: server.Name, Log: l.output.Limited, Redact: plan.Redact, Notify: request.Notify,
		Roots: rootsOf(server), MaxRequest: server.RequestLimit(), SharedByUsers: server.SharedByUsers(), Askers: l.askers,
		Session: plan.Session, SessionRoots: server.ClientRoots, Masked: maskedOf(server, request.Account),
	})
	hello := plan.Hello
	hello.Revision = revision
	if err := upstream.Open(ctx, process.Conn, hello); err != nil {
		return nil, process.Abandon(err)
	}
	return process, nil
}

// maskedOf returns the secrets that no message of a process may carry, the longest first.
func maskedOf(server *config.Server, account Account) []string {
	masked := slices.DeleteFunc(server.SensitiveOf(account.Secrets), func(secret string) bool { return len(secret) < minMaskedLength })
	masked = spellingsOf(masked)
	slices.SortFunc(masked, func(a, b string) int { return len(b) - len(a) })
	return masked
}

package bridge

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"mcpbridge/bridge/access/scan"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/observe/activity"
	"mcpbridge/bridge/observe/audit"
	"mcpbridge/bridge/observe/telemetry"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Ledger keeps one line for each call.
type Ledger interface {
	// Ready says why no line can be written now, or is nil.
	Ready() error
	Append(audit.Entry) error
}

// Recorder is where each call's outcome is written down.
type Recorder struct {
	Settings func() *config.Settings
	Metrics  *telemetry.Metrics
	Activity *activity.Tracker
	// Ledger and Tracer are nil when they are off.
	Ledger Ledger
	Tracer *telemetry.Tracer
}

func (r *Recorder) begin(call *Call) *record {
	return &record{recorder: r, call: call, began: time.Now(), span: r.Tracer.Start(call.Method, call.Header, call.Meta)}
}

// record is how far one call has come.
type record struct {
	recorder *Recorder
	call     *Call
	began    time.Time
	span     *telemetry.Span
	route    Route
	// admitted is set once the call has passed every gate.
	admitted bool
	// charged is the route whose rate limits the call has been taken out of. It has no Routing until then.
	charged Route
}

func (r *record) chargeOnce(ctx context.Context) error {
	if r.charged.Routing != nil || !r.route.startsWork {
		return nil
	}
	if err := r.route.Rules.Charge(ctx, r.call.Principal, r.route.Tool(), r.route.Aliased()); err != nil {
		return err
	}
	r.charged = r.route
	return nil
}

func (r *record) refundUnlessAdmitted(ctx context.Context) {
	if r.charged.Routing != nil && !r.admitted {
		r.charged.Rules.Refund(context.WithoutCancel(ctx), r.call.Principal, r.charged.Tool(), r.charged.Aliased())
	}
}

// unresolved notes what a failed resolution found, and returns the error for the caller.
func (r *record) unresolved(partial Route, err error) error {
	if errors.Is(err, ErrReroute) || fault.Is(err, fault.SignInRequired) {
		return err
	}
	if !r.admitted {
		r.route = partial
		return err
	}
	return fault.New(fault.ServerUnavailable, "a reload changed or removed server %q before the call could run: %s",
		r.route.Server.Config.Name, fault.From(err).Detail)
}

// finish writes the outcome down, and returns it unless the ledger has not taken it.
func (r *record) finish(result mcp.Result, err error) (mcp.Result, error) {
	outcome := r.outcome(result, err)
	took := time.Since(r.began)
	r.recorder.Metrics.Call(outcome, took)
	r.span.End(outcome)
	r.noteActivity(outcome, result, err)
	if r.recorder.Ledger == nil {
		return result, err
	}
	if unwritten := r.recorder.Ledger.Append(r.entry(outcome, took, err)); unwritten != nil && r.admitted {
		return mcp.Result{}, fault.New(fault.Internal,
			"the request ran, but its outcome is withheld, because the audit ledger could not be written")
	}
	return result, err
}

func (r *record) noteActivity(outcome telemetry.Outcome, result mcp.Result, err error) {
	call := r.call
	failure := fault.OfTool(result)
	if err != nil {
		failure = fault.From(err)
	}
	if failure == nil {
		r.recorder.Activity.Succeed(call.Principal)
		return
	}
	r.recorder.Activity.Fail(call.Principal, activity.Failure{
		RequestID: call.RequestID(), Server: outcome.Server, Tool: cmp.Or(outcome.Tool, call.Method), Code: failure.Code,
		Detail:    maskSecrets(failure.Detail[:min(len(failure.Detail), activity.MaxDetail)], r.recorder.Settings().Auth),
		IsRefusal: !r.admitted,
	})
}

func (r *record) outcome(result mcp.Result, err error) telemetry.Outcome {
	outcome := telemetry.Outcome{Decision: "allow", Rule: cmp.Or(r.call.flag, r.call.Approval.Rule), Result: "ok"}
	if r.call.flag != "" {
		outcome.Decision = "flag"
	}
	if tool := r.route.Tool(); tool != nil {
		outcome.Server, outcome.Tool = tool.Server.Name, tool.FullName
	}
	if r.route.Server != nil {
		outcome.Server = r.route.Server.Config.Name
	}
	switch {
	case err != nil:
		failure := fault.From(err)
		outcome.Server, outcome.Result = cmp.Or(outcome.Server, failure.Server), string(failure.Code)
		if !r.admitted || failure.Rule != "" {
			outcome.Decision, outcome.Rule = "deny", cmp.Or(failure.Rule, r.route.hiddenBy, r.call.Approval.Rule)
		}
	case result.IsError():
		outcome.Result = string(fault.ToolError)
	case result.Type() == mcp.TypeInputRequired:
		outcome.Result = mcp.TypeInputRequired
		if !r.admitted {
			outcome.Decision = "deny"
		}
	}
	return outcome
}

func (r *record) entry(outcome telemetry.Outcome, took time.Duration, err error) audit.Entry {
	call := r.call
	entry := audit.Entry{
		Principal: call.Principal.ID, Org: call.Principal.Org, Actor: call.Principal.Actor, Request: call.RequestID(),
		Method: call.Method, Server: outcome.Server, Tool: outcome.Tool,
		Decision: outcome.Decision, Rule: outcome.Rule, Outcome: outcome.Result, Approval: call.Approval.Outcome,
		Duration: took, Arguments: call.Params.Get("arguments"),
	}
	if err != nil {
		entry.Exhausted = fault.From(err).Exhausted
	}
	if call.Method != mcp.CallTool && call.Method != mcp.GetPrompt {
		entry.Arguments = rawjson.Canonical(call.Params.Bytes())
	}
	if entry.Tool == "" && !call.IsAboutTask() { // a task's id opens that task
		entry.Tool = maskSecrets(call.Name, r.recorder.Settings().Auth)
	}
	return entry
}

// maskSecrets keeps what a URI or a mistyped name may carry out of the ledger.
func maskSecrets(name string, auth config.Auth) string {
	for _, token := range []string{auth.Token, auth.AdminToken} {
		if token != "" {
			name = strings.ReplaceAll(name, token, "***")
		}
	}
	return scan.Mask(name)
}

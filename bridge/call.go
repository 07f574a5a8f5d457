package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"mcpbridge/bridge/catalog"
	"mcpbridge/bridge/fault"
	"mcpbridge/bridge/mcp"
	"mcpbridge/bridge/rawjson"
	"mcpbridge/bridge/supervisor"
	"mcpbridge/bridge/telemetry"
)

func (g *Gateway) callTool(ctx context.Context, call *Call) (mcp.Result, error) {
	return g.perform(call, mcp.CallTool, func(to *target) (result mcp.Result, err error) {
		if *to, err = g.resolve(ctx, &call.Caller, catalog.Tools, call.Name); err != nil {
			return result, err
		}
		if err := g.admit(call, to.item); err != nil {
			return result, err
		}
		if call.onAdmitted != nil {
			call.onAdmitted()
		}
		return g.newExchange(call, *to, mcp.CallTool, to.item.Own).run(ctx)
	})
}

// perform runs an attempt, again if a reload replaced its server first, and records the outcome.
func (g *Gateway) perform(call *Call, method string, attempt func(*target) (mcp.Result, error)) (result mcp.Result, err error) {
	g.active.Add(1)
	var to target
	started := time.Now()
	defer func() {
		if err == nil && len(g.state.Load().servers) > 1 {
			g.links.remember(&call.Caller, to.server, result)
		}
		g.record(method, to, result, err, time.Since(started))
		g.active.Add(-1)
	}()
	for !g.draining.Load() {
		if result, err = attempt(&to); !errors.Is(err, supervisor.ErrRetired) {
			return result, err
		}
	}
	return mcp.Result{}, fault.New(fault.ServerUnavailable, "the bridge is shutting down")
}

func (g *Gateway) admit(call *Call, tool *catalog.Item) error {
	if err := g.permit(tool); err != nil {
		return err
	}
	if call.CheckTool != nil {
		return call.CheckTool(tool)
	}
	if !call.CheckArguments {
		return nil
	}
	violations := tool.Input.Check(call.Params.Get("arguments"))
	if len(violations) == 0 {
		return nil
	}
	first := violations[0].Message
	if violations[0].Pointer != "" {
		first = fmt.Sprintf("%s: %s", violations[0].Pointer, first)
	}
	failure := fault.New(fault.InvalidArguments, "the arguments do not fit the schema of tool %q: %s", tool.Name, first)
	failure.Violations = rawjson.Marshal(violations)
	return failure
}

func (g *Gateway) record(method string, to target, result mcp.Result, err error, took time.Duration) {
	outcome := telemetry.Outcome{Decision: "allow", Result: "ok"}
	if to.server != nil {
		outcome.Server = to.server.Config.Name
	}
	if to.item != nil && method == mcp.CallTool {
		outcome.Tool = to.item.FullName
	}
	if err != nil {
		failure := fault.From(err)
		if outcome.Result, outcome.Rule = string(failure.Code), failure.Rule; failure.Rule != "" {
			outcome.Decision = "deny"
		}
	} else if result.IsError() {
		outcome.Result = string(fault.ToolError)
	}
	g.Metrics.Call(outcome, took)
}

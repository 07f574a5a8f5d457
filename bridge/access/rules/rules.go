// Package rules is what the operator has said of who may call what.
package rules

import (
	"context"
	"strconv"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/access/pins"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
)

// Rules are the gates of one set of settings. They never change, and are safe for concurrent use.
type Rules struct {
	settings *config.Settings
	profile  config.Access
	policy   *policy
	pins     *pins.Set
	limiter  Limiter
	inputs   []string
}

// Compile checks the settings' gates and reads their pins.
func Compile(settings *config.Settings, limiter Limiter) (*Rules, error) {
	r := &Rules{settings: settings, profile: settings.Profiles[settings.Profile], limiter: limiter}
	var err error
	r.policy, err = compilePolicy(settings.Policy)
	if err != nil {
		return nil, err
	}
	r.inputs = inputsOf(settings, r.policy)
	if settings.Pins != "" {
		r.pins, err = pins.Load(settings.Pins)
	}
	return r, err
}

// Class is equal for principals that Shows treats alike.
func (r *Rules) Class(p *auth.Principal) string {
	if !p.NeedsRole && p.Toolsets == nil && p.Org == "" && !r.policy.namesPrincipal() {
		return ""
	}
	return string(r.appendClass(make([]byte, 0, 128), p))
}

func (r *Rules) appendClass(class []byte, p *auth.Principal) []byte {
	add := func(texts ...string) {
		for _, text := range texts {
			class = append(strconv.AppendInt(class, int64(len(text)), 10), ':')
			class = append(class, text...)
		}
		class = append(class, ';')
	}
	if r.policy.namesPrincipal() {
		add(p.ID)
	}
	if r.policy.namesClaims() {
		add(string(p.Claims))
	}
	add(p.Org, strconv.FormatBool(p.Toolsets == nil), strconv.FormatBool(p.NeedsRole))
	add(p.Roles...)
	add(p.Toolsets...)
	if p.Ceiling == nil {
		return class
	}
	return r.appendClass(class, p.Ceiling)
}

// Shows reports whether there are any arguments with which the principal may call the tool.
func (r *Rules) Shows(p *auth.Principal, tool *catalog.Item) bool {
	return r.MayCall(p, tool) && r.checkDefinition(tool) == nil
}

// MayCall is Shows, whatever pins and the scan make of the tool's definition.
func (r *Rules) MayCall(p *auth.Principal, tool *catalog.Item) bool {
	return r.checkNames(p, tool) == nil && !r.policy.alwaysDenies(p, tool) && (p.Ceiling == nil || r.MayCall(p.Ceiling, tool))
}

// Admit runs the gates in their order: toolsets; allow, deny and the profile; roles; policy; pins; the scan.
// The rate limits come last, in Charge. shown says that Shows holds, which spares running those gates again.
// flag names what the scan found but let through.
func (r *Rules) Admit(p *auth.Principal, tool *catalog.Item, arguments []byte, shown bool) (flag string, err error) {
	for p := p; p != nil; p = p.Ceiling {
		if !shown {
			if err := r.checkNames(p, tool); err != nil {
				return "", err
			}
		}
		if _, err := r.policy.check(p, tool, arguments); err != nil {
			return "", err
		}
	}
	if !shown {
		if err := r.checkDefinition(tool); err != nil {
			return "", err
		}
	}
	return r.scanCall(tool, arguments)
}

// Asking returns the rule that wants the caller to approve a call which Admit has let through, or nil.
func (r *Rules) Asking(p *auth.Principal, tool *catalog.Item, arguments []byte) (rule *config.Rule, err error) {
	for ; p != nil && r.policy != nil && r.policy.asks && rule == nil && err == nil; p = p.Ceiling {
		rule, err = r.policy.check(p, tool, arguments)
	}
	return rule, err
}

// RolesAllow is the gate of roles by itself.
func (r *Rules) RolesAllow(p *auth.Principal, tool *catalog.Item) bool {
	return r.inRoles(p, tool.Matches, tool.MatchesEitherName)
}

func (r *Rules) checkNames(p *auth.Principal, tool *catalog.Item) error {
	matches := tool.Matches
	denies := tool.MatchesEitherName // a new name gains nothing, and escapes nothing
	switch {
	case tool.Server.Builtin && !permits(config.Access{Deny: r.profile.Deny}, nil, matches):
		return deny("profile", "tool %q is turned off by the profile %q", tool.Name, r.settings.Profile)
	case tool.IsOperation && !r.inRoles(p, matches, denies):
		return deny(fault.RoleRule, "%s is not allowed by this caller's roles", tool.Name)
	case tool.Server.Builtin:
	case !r.inToolsets(p, tool.Server, matches):
		denial := deny("toolset", "tool %q is outside this key's toolsets", tool.Name)
		denial.RPC = &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: denial.Detail}
		return denial
	case !tool.Server.Exposes(tool.UpstreamName):
		return deny("server", "tool %q is turned off by the allow and deny lists of server %q", tool.Name, tool.Server.Name)
	case !permits(r.profile, matches, denies):
		return deny("profile", "tool %q is turned off by the profile %q", tool.Name, r.settings.Profile)
	case !r.inRoles(p, matches, denies):
		return deny(fault.RoleRule, "tool %q is not allowed by this caller's roles", tool.Name)
	}
	return nil
}

func (r *Rules) checkDefinition(tool *catalog.Item) error {
	if r.pins != nil && !tool.Server.Builtin {
		if err := r.pins.Check(tool.Server.Name, tool.UpstreamName, tool.Raw); err != nil {
			return deny("pin", "tool %q is held back: %v", tool.Name, err)
		}
	}
	if r.blocks() && tool.Suspicion() != nil {
		return deny(tool.Suspicion().Rule, "tool %q is blocked: its definition holds %s", tool.Name, tool.Suspicion().What)
	}
	return nil
}

// Charge takes a call out of the rate limits that apply, or out of none of them. A nil tool has no limit of its own.
func (r *Rules) Charge(ctx context.Context, p *auth.Principal, tools ...*catalog.Item) error {
	limits := r.limitsFor(p, tools)
	if len(limits) == 0 {
		return nil
	}
	refusal, err := r.take(ctx, p.Claimant(), limits)
	if refusal == nil {
		return err
	}
	failure := fault.New(fault.RateLimited, "the %s rate limit of %s is used up: try again later", refusal.Limit.Name, refusal.Limit.Rate)
	failure.Rule, failure.RetryAfter = "rate-limit", refusal.RetryAfter
	return failure
}

// Refund undoes Charge, for a call that did not run after all.
func (r *Rules) Refund(ctx context.Context, p *auth.Principal, tools ...*catalog.Item) {
	if limits := r.limitsFor(p, tools); len(limits) > 0 {
		r.refund(ctx, p.Claimant(), limits)
	}
}

func (r *Rules) limitsFor(p *auth.Principal, tools []*catalog.Item) (limits []Limit) {
	rates := &r.settings.RateLimits
	if rates.Global.Calls > 0 {
		limits = append(limits, Limit{Name: globalLimit, Rate: rates.Global})
	}
	if rates.Principal.Calls > 0 {
		limits = append(limits, Limit{Name: "principal", Subject: p.Owner(), Rate: rates.Principal})
	}
	for pattern, rate := range rates.Tools {
		for _, tool := range tools {
			if tool != nil && rate.Calls > 0 && tool.MatchesEitherName(pattern) {
				limits = append(limits, Limit{Name: "tool", Subject: pattern + " " + tool.FullName, Rate: rate})
			}
		}
	}
	return limits
}

func deny(rule, format string, args ...any) *fault.Error {
	denial := fault.New(fault.Denied, format, args...)
	denial.Rule = rule
	return denial
}

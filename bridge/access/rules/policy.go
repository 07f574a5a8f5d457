package rules

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/tools/catalog"
)

const (
	// A rule with a loop in it is stopped, and so denies, at this cost or after this time.
	maxRuleCost = 10_000_000
	maxRuleTime = time.Second
)

// policy is the compiled rules. A nil one allows everything.
type policy struct {
	rules                           []rule
	usesPrincipal, usesClaims, asks bool
}

type rule struct {
	config.Rule
	// partial is program for arguments that are not known yet.
	program, partial cel.Program
	loops            bool
	// inputs are what it reads of its caller.
	inputs []string
}

func (r *rule) denies() bool { return r.Effect != "allow" && r.Effect != "ask" }

func compilePolicy(rules []config.Rule) (*policy, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	env, err := cel.NewEnv(ext.Strings(), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
		cel.Variable("tool", cel.StringType), cel.Variable("server", cel.StringType),
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("principal", cel.StringType), cel.Variable("roles", cel.ListType(cel.StringType)), cel.Variable("org", cel.StringType),
		cel.Variable("claims", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("annotations", cel.MapType(cel.StringType, cel.DynType)))
	if err != nil {
		return nil, err
	}
	p := &policy{}
	for _, written := range rules {
		if err := p.add(env, written); err != nil {
			return nil, fmt.Errorf("policy rule %q: %w", written.Name, err)
		}
	}
	return p, nil
}

func (p *policy) add(env *cel.Env, written config.Rule) (err error) {
	ast, issues := env.Compile(written.When)
	if issues.Err() != nil {
		return fmt.Errorf("%w\nA rule may use tool, server, args, annotations, principal, roles, org and claims", issues.Err())
	}
	if output := ast.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return fmt.Errorf("when must be true or false, not a %s", output)
	}
	compiled := rule{Rule: written, inputs: inputsIn(ast)}
	for _, reference := range ast.NativeRep().ReferenceMap() {
		p.usesPrincipal = p.usesPrincipal || reference.Name == "principal"
		p.usesClaims = p.usesClaims || reference.Name == "claims"
		compiled.loops = compiled.loops || reference.Name == "@result"
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	// Without a loop a rule's work is bounded by the size of the arguments, and counting costs more than the rule.
	if compiled.loops {
		options = append(options, cel.CostLimit(maxRuleCost), cel.InterruptCheckFrequency(100))
	}
	compiled.program, err = env.Program(ast, options...)
	if err != nil {
		return err
	}
	compiled.partial, err = env.Program(ast, cel.EvalOptions(cel.OptPartialEval), cel.CostLimit(maxRuleCost))
	p.rules = append(p.rules, compiled)
	p.asks = p.asks || written.Effect == "ask"
	return err
}

func (p *policy) namesPrincipal() bool { return p != nil && p.usesPrincipal }

func (p *policy) namesClaims() bool { return p != nil && p.usesClaims }

// check returns an error if a call is denied, and otherwise the first rule that asks. Asking skips no later rule.
func (p *policy) check(principal *auth.Principal, tool *catalog.Item, arguments []byte) (asking *config.Rule, _ error) {
	if p == nil {
		return nil, nil
	}
	call := &variables{principal: principal, tool: tool, rawArguments: arguments}
	for i := range p.rules {
		rule := &p.rules[i]
		holds, err := rule.evaluate(call)
		switch {
		case call.ambiguous != "":
			return nil, deny(rule.Name, "the arguments have the key %.60q, which a server could take for another of a different case: "+
				"spell each key once, as the schema does", call.ambiguous)
		case err != nil: // its text could quote the arguments, so only the caller gets it
			return nil, deny(rule.Name, "policy rule %q could not be evaluated, which denies the call: %.200v", rule.Name, err)
		case holds && rule.Effect == "allow":
			return asking, nil
		case holds && rule.Effect == "ask":
			asking = cmp.Or(asking, &rule.Rule)
		case holds:
			return nil, deny(rule.Name, "%s", cmp.Or(rule.Message, fmt.Sprintf("the call is denied by policy rule %q", rule.Name)))
		}
	}
	return asking, nil
}

func (r *rule) evaluate(call *variables) (bool, error) {
	var value ref.Val
	var err error
	if r.loops {
		ctx, cancel := context.WithTimeout(context.Background(), maxRuleTime)
		defer cancel()
		value, _, err = r.program.ContextEval(ctx, call)
	} else {
		value, _, err = r.program.Eval(call)
	}
	if holds, ok := value.(types.Bool); ok || err != nil {
		return bool(holds), err
	}
	return false, fmt.Errorf("it gives a %s, not true or false", value.Type().TypeName())
}

// alwaysDenies reports whether the policy denies the tool whatever the arguments.
func (p *policy) alwaysDenies(principal *auth.Principal, tool *catalog.Item) bool {
	return p != nil && p.denyingRule(&variables{principal: principal, tool: tool}, true, cel.AttributePattern("args")) != ""
}

// ruleDenyingServer returns the rule that denies all of a server's tools, or "".
// With anyTool set, one tool that may be allowed is enough for "".
func (p *policy) ruleDenyingServer(principal *auth.Principal, server *config.Server, anyTool bool) string {
	if p == nil {
		return ""
	}
	known := &variables{principal: principal, tool: &catalog.Item{Server: server}}
	return p.denyingRule(known, anyTool, cel.AttributePattern("args"), cel.AttributePattern("tool"), cel.AttributePattern("annotations"))
}

// denyingRule returns the rule that denies whatever the unknown variables are.
// optimistic takes an allow rule that may hold for one that does.
func (p *policy) denyingRule(known *variables, optimistic bool, unknown ...*cel.AttributePatternType) string {
	call, err := cel.PartialVars(known, unknown...)
	if err != nil {
		return p.rules[0].Name
	}
	for _, rule := range p.rules {
		value, _, err := rule.partial.Eval(call)
		switch {
		case err == nil && rule.Effect == "allow" && (value == types.True || optimistic && types.IsUnknown(value)):
			return ""
		case err != nil, value == types.True && rule.denies():
			return rule.Name
		}
	}
	return ""
}

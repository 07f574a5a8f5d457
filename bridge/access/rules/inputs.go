package rules

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/rawjson"
)

// An input is something of a caller's on which a call may depend: one of these, or a placeholder such as claim:NAME.
const (
	rolesInput = "roles"
	orgInput   = "org"
	// claimsInput is for a rule that does not name the claims that it reads.
	claimsInput = "claims"
	// rightsDigest stands for all that decides which tools a principal has.
	rightsDigest = "rights"
)

// Inputs are all those that the settings read.
func (r *Rules) Inputs() []string { return r.inputs }

func inputsOf(settings *config.Settings, compiled *policy) (inputs []string) {
	for i := range settings.Servers {
		inputs = append(inputs, settings.Servers[i].Placeholders...)
		for _, override := range settings.Servers[i].Overrides {
			inputs = append(inputs, override.Placeholders...)
		}
	}
	inputs = slices.DeleteFunc(inputs, func(placeholder string) bool { return !strings.Contains(placeholder, ":") })
	if compiled != nil {
		for _, rule := range compiled.rules {
			inputs = append(inputs, rule.inputs...)
		}
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// inputsIn finds what a rule reads of its caller.
func inputsIn(checked *cel.Ast) (inputs []string) {
	for _, variable := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		switch name := variable.AsIdent(); name {
		case claimsInput:
			inputs = append(inputs, claimReadFrom(variable))
		case rolesInput, orgInput:
			inputs = append(inputs, name)
		}
	}
	return inputs
}

// claimReadFrom names the one claim that a use of the variable reads, if it can: a renewed token differs in others, such as uti.
func claimReadFrom(claims ast.NavigableExpr) (input string) {
	parent, hasParent := claims.Parent()
	if !hasParent {
		return claimsInput
	}
	if parent.Kind() == ast.SelectKind {
		return "claim:" + parent.AsSelect().FieldName()
	}
	var key ast.Expr
	switch call := parent.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		key = call.Args()[1]
	case operators.In:
		key = call.Args()[0]
	default:
		return claimsInput
	}
	name, isText := key.AsLiteral().(types.String)
	if !isText {
		return claimsInput
	}
	return "claim:" + string(name)
}

// Digests has one for each of the Inputs, by which a later credential is compared with this one.
func (r *Rules) Digests(p *auth.Principal, header http.Header) url.Values {
	digests := url.Values{rightsDigest: {r.rightsOf(p)}}
	for _, input := range r.inputs {
		digests.Set(input, digest(valueOf(input, p, header)))
	}
	return digests
}

// rightsOf leaves out the claims, which change when a token is renewed. Those that matter are inputs.
func (r *Rules) rightsOf(p *auth.Principal) string { return digest(r.Class(withoutClaims(p))) }

func withoutClaims(p *auth.Principal) *auth.Principal {
	if p == nil {
		return nil
	}
	bare := *p
	bare.Claims, bare.Ceiling = nil, withoutClaims(p.Ceiling)
	return &bare
}

func digest(text string) string { return storage.Key(text)[:24] }

func valueOf(input string, p *auth.Principal, header http.Header) string {
	switch kind, name, _ := strings.Cut(input, ":"); kind {
	case rolesInput:
		roles := slices.DeleteFunc(slices.Clone(p.Roles), func(role string) bool { return role == auth.ServiceRole })
		slices.Sort(roles)
		return strings.Join(roles, "\x00")
	case claimsInput: // less those that change when a token is renewed
		return string(rawjson.Canonical(rawjson.Split(p.Claims).Without("exp", "iat", "nbf", "jti").Bytes()))
	case orgInput:
		return p.Org
	case "header":
		return header.Get(name)
	default:
		return string(rawjson.Get(p.Claims, name))
	}
}

// HasSameRights reports whether a principal has the rights of the one whose Digests these are, or they do not say.
func (r *Rules) HasSameRights(p *auth.Principal, digests url.Values) bool {
	return !digests.Has(rightsDigest) || digests.Get(rightsDigest) == r.rightsOf(p)
}

// PolicyInputs are those that decide with which arguments a principal may call a tool. There are none if it may with any.
func (r *Rules) PolicyInputs(p *auth.Principal, tool *catalog.Item) (inputs []string) {
	known := &variables{principal: p, tool: tool}
	if r.policy == nil || !r.policy.mayDeny(known) {
		return nil
	}
	call, _ := cel.PartialVars(known, cel.AttributePattern("args"),
		cel.AttributePattern(rolesInput), cel.AttributePattern(claimsInput), cel.AttributePattern(orgInput))
	for _, rule := range r.policy.rules {
		if value, _, _ := rule.partial.Eval(call); value != types.False {
			inputs = append(inputs, rule.inputs...)
		}
	}
	return inputs
}

// mayDeny reports whether there may be arguments for which a rule denies.
func (p *policy) mayDeny(known *variables) bool {
	call, _ := cel.PartialVars(known, cel.AttributePattern("args")) // it fails only for what is no activation
	for _, rule := range p.rules {
		value, _, _ := rule.partial.Eval(call)
		switch {
		case rule.Effect == "allow" && value == types.True:
			return false
		case rule.denies() && value != types.False:
			return true
		}
	}
	return false
}

package rules

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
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
		parent, hasParent := variable.Parent()
		switch name := variable.AsIdent(); {
		case name == claimsInput && hasParent && parent.Kind() == ast.SelectKind:
			inputs = append(inputs, "claim:"+parent.AsSelect().FieldName())
		case name == claimsInput, name == rolesInput:
			inputs = append(inputs, name)
		}
	}
	return inputs
}

// Digests has one for each of the Inputs, by which a later credential is compared with this one.
func (r *Rules) Digests(p *auth.Principal, header http.Header) url.Values {
	digests := url.Values{rightsDigest: {digest(r.Class(p))}}
	for _, input := range r.inputs {
		digests.Set(input, digest(valueOf(input, p, header)))
	}
	return digests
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
	case "header":
		return header.Get(name)
	default:
		return string(rawjson.Get(p.Claims, name))
	}
}

// HasSameRights reports whether a principal has the rights of the one whose Digests these are, or they do not say.
func (r *Rules) HasSameRights(p *auth.Principal, digests url.Values) bool {
	return !digests.Has(rightsDigest) || digests.Get(rightsDigest) == digest(r.Class(p))
}

// PolicyInputs are those that decide with which arguments a principal may call a tool. There are none if it may with any.
func (r *Rules) PolicyInputs(p *auth.Principal, tool *catalog.Item) (inputs []string) {
	known := &variables{principal: p, tool: tool}
	if r.policy == nil || !r.policy.mayDeny(known) {
		return nil
	}
	call, _ := cel.PartialVars(known, cel.AttributePattern("args"), cel.AttributePattern(rolesInput), cel.AttributePattern(claimsInput))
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

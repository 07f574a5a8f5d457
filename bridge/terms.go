package bridge

import (
	"net/url"
	"slices"
	"strings"

	"mcpbridge/bridge/access/auth"
	"mcpbridge/bridge/config"
	"mcpbridge/bridge/tools/catalog"
)

// Terms are what a call was made under. One user may have several credentials, each of which reaches only the calls that it could
// have made.
// The text is a stored format, of one line with no quotation mark. It is empty for a caller whom no role or toolset limits,
// unless the settings read a header, by which those who share a token may differ.
type Terms string

// The names in Terms, besides those of rules.Digests.
const toolTerm, serverTerm = "tool", "server"

// TermsOf returns a call's terms.
func (r *Routing) TermsOf(call *Call) Terms {
	if !isLimited(call.Principal) && !slices.ContainsFunc(r.Rules.Inputs(), isHeader) {
		return ""
	}
	terms := r.Rules.Digests(call.Principal, call.Header)
	terms.Set(toolTerm, call.Name[:min(len(call.Name), MaxNameLength)])
	if call.Server != "" {
		terms.Set(serverTerm, call.Server)
	}
	return Terms(terms.Encode())
}

// TermsOfTool are those of a call of which only the tool is known.
func TermsOfTool(name string) Terms { return Terms(url.Values{toolTerm: {name}}.Encode()) }

// CouldHaveMade reports whether the rules now in force would let a caller make a call of their own user's.
func (r *Routing) CouldHaveMade(caller *Caller, terms Terms) bool {
	return !isLimited(caller.Principal) || r.matches(caller, terms, isOfCredential)
}

// Repeats is CouldHaveMade for a request that stands for the call, and so must bring its headers too.
func (r *Routing) Repeats(caller *Caller, terms Terms) bool {
	return r.matches(caller, terms, func(string) bool { return true })
}

// Covers reports whether a caller could have made every request that another of their user's credentials can.
func (r *Routing) Covers(caller *Caller, other *auth.Principal) bool {
	principal := caller.Principal
	if principal.Grant == other.Grant || !isLimited(principal) {
		return true
	}
	made := r.Rules.Digests(other, caller.Header)
	if made.Encode() == r.Rules.Digests(principal, caller.Header).Encode() { // as for a renewed token
		return true
	}
	maker := *caller
	maker.Principal = other
	for _, server := range r.Servers {
		if !r.CanUseResources(&maker, server.Config) {
			continue
		}
		if !r.CanUseResources(caller, server.Config) || !r.hasSameInputs(caller, made, server.Config.Placeholders, isOfCredential) {
			return false
		}
	}
	for _, tool := range r.visible(&maker).Items(catalog.Tools) {
		inputs, mayCall := r.inputsOf(caller, tool)
		if !mayCall || !r.hasSameInputs(caller, made, inputs, isOfCredential) {
			return false
		}
	}
	return true
}

func isLimited(principal *auth.Principal) bool { return principal.NeedsRole || principal.Actor != "" }

func isHeader(input string) bool { return strings.HasPrefix(input, "header:") }

func isOfCredential(input string) bool { return !isHeader(input) }

func (r *Routing) matches(caller *Caller, terms Terms, counts func(input string) bool) bool {
	if terms == "" {
		return true
	}
	made, _ := url.ParseQuery(string(terms)) // TermsOf wrote it
	maker := *caller
	maker.Server = made.Get(serverTerm)
	tool := r.known(&maker).Find(catalog.Tools, made.Get(toolTerm))

	var inputs []string
	var mayCall bool
	if tool != nil {
		inputs, mayCall = r.inputsOf(caller, tool)
	} else {
		inputs = r.Rules.Inputs()
		mayCall = r.Rules.HasSameRights(caller.Principal, made) || r.hasWholeServers(caller, terms)
	}
	return (mayCall || !isLimited(caller.Principal)) && r.hasSameInputs(caller, made, inputs, counts)
}

func (r *Routing) hasSameInputs(caller *Caller, made url.Values, inputs []string, counts func(input string) bool) bool {
	if len(inputs) == 0 {
		return true
	}
	principal := caller.Principal
	own := r.Rules.Digests(principal, caller.Header)
	// A service gives its users any claims, in the tokens that it mints. Its own are its issuer's.
	choosesClaims := principal.IsService() && principal.Actor != ""
	for _, input := range inputs {
		isItsToChoose := choosesClaims && strings.HasPrefix(input, "claim")
		if made.Has(input) && counts(input) && !isItsToChoose && made.Get(input) != own.Get(input) {
			return false
		}
	}
	return true
}

// inputsOf returns what a call of a tool depends on. For an alias, the rules of the tool behind it count too.
func (r *Routing) inputsOf(caller *Caller, tool *catalog.Item) (inputs []string, mayCall bool) {
	inputs = slices.Concat(r.Rules.PolicyInputs(caller.Principal, tool), placeholdersOf(tool))
	mayCall = r.Rules.MayCall(caller.Principal, tool)
	alias := r.bindings[tool.Definition]
	if alias.Server == "" {
		return inputs, mayCall
	}
	inner := *caller
	inner.Principal, inner.Server = behindAlias(caller.Principal), alias.Server
	target := r.known(&inner).Find(catalog.Tools, alias.Tool)
	if target == nil { // any rule may be about it
		return r.Rules.Inputs(), mayCall
	}
	inputs = slices.Concat(inputs, r.Rules.PolicyInputs(inner.Principal, target), placeholdersOf(target))
	return inputs, mayCall && r.Rules.MayCall(inner.Principal, target)
}

func placeholdersOf(tool *catalog.Item) []string {
	if override := tool.Server.Overrides[tool.UpstreamName]; override != nil {
		return slices.Concat(tool.Server.Placeholders, override.Placeholders)
	}
	return tool.Server.Placeholders
}

// hasWholeServers judges a tool that is in no list just now, as when its process has ended.
func (r *Routing) hasWholeServers(caller *Caller, terms Terms) bool {
	servers := r.ServersOf(terms)
	isClosed := func(name string) bool { return !r.Rules.CanUseResources(caller.Principal, r.ServerNamed(name).Config) }
	return len(servers) > 0 && !slices.ContainsFunc(servers, isClosed)
}

// ServersOf names the configured servers that a call may have gone to.
func (r *Routing) ServersOf(terms Terms) (names []string) {
	made, _ := url.ParseQuery(string(terms)) // TermsOf wrote it
	isItsServer := func(server *config.Server) bool { return strings.HasPrefix(made.Get(toolTerm), server.ExposedPrefix()) }
	if made.Has(serverTerm) {
		isItsServer = func(server *config.Server) bool { return server.Name == made.Get(serverTerm) }
	} else if tool := r.catalog.Find(catalog.Tools, made.Get(toolTerm)); tool != nil {
		isItsServer = func(server *config.Server) bool { return server.Name == tool.Server.Name }
	}
	for _, server := range r.Servers {
		if isItsServer(server.Config) {
			names = append(names, server.Config.Name)
		}
	}
	return names
}

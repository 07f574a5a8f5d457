package bridge

import (
	"net/url"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/tools/catalog"
)

// Terms are what a call was made under. One user may have several credentials, each of which reaches only the calls that it could
// have made.
// The text is a stored format, of one line with no quotation mark. It is empty for a caller whom no role or toolset limits.
type Terms string

// The names in Terms, besides those of rules.Digests.
const toolTerm, serverTerm = "tool", "server"

// TermsOf returns a call's terms.
func (r *Routing) TermsOf(call *Call) Terms {
	if !call.Principal.NeedsRole && call.Principal.Actor == "" {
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
	isClaim := func(input string) bool { return !strings.HasPrefix(input, "header:") } // a header is no credential
	return r.matches(caller, terms, isClaim)
}

// Repeats is CouldHaveMade for a request that stands for the call, and so must bring its headers too.
func (r *Routing) Repeats(caller *Caller, terms Terms) bool {
	return r.matches(caller, terms, func(string) bool { return true })
}

func (r *Routing) matches(caller *Caller, terms Terms, counts func(input string) bool) bool {
	principal := caller.Principal
	if terms == "" || !principal.NeedsRole && principal.Actor == "" {
		return true
	}
	made, _ := url.ParseQuery(string(terms)) // TermsOf wrote it
	maker := *caller
	maker.Server = made.Get(serverTerm)
	tool := r.known(&maker).Find(catalog.Tools, made.Get(toolTerm))

	inputs := r.Rules.Inputs()
	switch {
	case tool == nil && !r.Rules.HasSameRights(principal, made) && !r.hasWholeServers(caller, terms):
		return false
	case tool != nil && !r.Rules.MayCall(principal, tool):
		return false
	case tool != nil:
		inputs = slices.Concat(r.Rules.PolicyInputs(principal, tool), r.placeholdersOf(tool))
	}
	own := r.Rules.Digests(principal, caller.Header)
	for _, input := range inputs {
		isItsToChoose := principal.IsService() && strings.HasPrefix(input, "claim") // in the tokens that it mints
		if made.Has(input) && counts(input) && !isItsToChoose && made.Get(input) != own.Get(input) {
			return false
		}
	}
	return true
}

func (r *Routing) placeholdersOf(tool *catalog.Item) []string {
	server, name := tool.Server, tool.UpstreamName
	if alias := r.bindings[tool.Definition]; r.ServerNamed(alias.Server) != nil {
		server, name = r.ServerNamed(alias.Server).Config, alias.Tool
	}
	if override := server.Overrides[name]; override != nil {
		return slices.Concat(server.Placeholders, override.Placeholders)
	}
	return server.Placeholders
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

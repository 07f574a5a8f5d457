package launch

import (
	"crypto/rand"
	"net/url"
	"slices"
	"strings"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/connect/sandbox"
	"mcpbridge/bridge/servers/serverlog"
	"mcpbridge/bridge/servers/upstream"
	"mcpbridge/bridge/share"
	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// Plan is what a process is started with, each time. It never changes.
type Plan struct {
	Key Key
	// Server has the owner's values filled in.
	Server *config.Server
	// User is whose folder and accounts the process uses. It is empty for one that is shared, or that only lists.
	User     string
	Claimant share.Claimant
	Hello    upstream.Hello
	// Session is set for a process that serves one handshake session.
	Session upstream.Session
	Redact  func(string) string
	// ID is equal for processes that are launched alike.
	ID string
	// Files is equal for processes that can write the same files.
	Files string
}

// withSecrets is the plan for one launch. No instance keeps it, since the user may change their secrets.
func (p *Plan) withSecrets(secrets map[string]string) *Plan {
	if len(p.Server.UserSecrets) == 0 {
		return p
	}
	filled := *p
	filled.Server = p.Server.WithUserSecrets(secrets)
	// A user who has not given an optional secret must not get the bridge's own variable of that name.
	filled.Server.Inherited = slices.DeleteFunc(slices.Clone(p.Server.Inherited), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, isConfigured := p.Server.Env[name]
		return isConfigured
	})
	filled.Redact = serverlog.Redactor(slices.Concat(p.Server.Secrets, spellingsOf(p.Server.SensitiveOf(secrets))))
	return &filled
}

// spellingsOf adds the forms in which a server repeats a secret inside JSON or a URL.
func spellingsOf(secrets []string) (spellings []string) {
	for _, secret := range secrets {
		quoted := rawjson.Quote(secret)
		spellings = append(spellings, secret, string(quoted[1:len(quoted)-1]), url.QueryEscape(secret), url.PathEscape(secret))
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

// IsPermanent reports whether the process runs whether or not it is used, and so is never evicted.
func (p *Plan) IsPermanent() bool {
	return p.Server.Scope == config.ScopeShared && p.Server.Start != config.StartOnDemand
}

// PlanFor is the plan of an owner's process.
func PlanFor(server *config.Server, owner *Owner) (*Plan, error) {
	key, err := KeyFor(server, owner)
	if err != nil {
		return nil, err
	}
	if key.Owner == "" {
		return CommonPlan(server), nil
	}
	values, err := valuesFor(server, owner)
	if err != nil {
		return nil, err
	}
	plan := newPlan(server.With(values), owner)
	plan.Key, plan.User = key, owner.User.Owner
	if server.Scope == config.ScopeSession && owner.Conversation != "" {
		plan.Session = owner.Session
	}
	return plan, nil
}

// CommonPlan is the plan of a process that is nobody's: one that callers share, or one that only lists.
func CommonPlan(server *config.Server) *Plan {
	values, _ := server.ValuesFor(config.User{Principal: "bridge", Owner: "bridge"}) // a server that takes credentials has no such process
	return newPlan(server.With(values), &Owner{Claimant: share.Claimant{Sole: true}})
}

// WebPlan is CommonPlan as a page's first call would have it.
func WebPlan(server *config.Server) *Plan {
	plan := CommonPlan(server)
	plan.Hello = helloFor(server, &Owner{Conversation: "any"})
	return plan
}

func newPlan(server *config.Server, owner *Owner) *Plan {
	launched := []any{server.Command, server.Wasm, server.Args, server.Env, server.Cwd, server.URL, server.Headers}
	id := storage.Key(string(rawjson.Marshal(launched)))
	return &Plan{
		Server: server, Claimant: owner.Claimant, Hello: helloFor(server, owner), Redact: serverlog.Redactor(server.Secrets),
		ID: id, Files: filesOf(server, id),
	}
}

// filesOf names what a process can write. One that is not confined is taken to use the files of those launched like it.
func filesOf(server *config.Server, id string) string {
	switch {
	case server.Confined:
		if shared := sandbox.ReachOf(server).Write; len(shared) > 0 {
			return storage.Key(shared...)
		}
		return server.ServerDir
	case server.Sandbox != nil && len(server.Sandbox.Write) > 0:
		return storage.Key(slices.Sorted(slices.Values(server.Sandbox.Write))...)
	case server.Sandbox != nil || server.Wasm != "":
		return rand.Text()
	}
	return id
}

// helloFor decides what a process is told about its client. Only a session's process learns of one client in particular.
func helloFor(server *config.Server, owner *Owner) upstream.Hello {
	hello := upstream.Hello{Capabilities: []byte(mcp.SharedCapabilities)}
	switch {
	case server.SharedByUsers() && !server.NamesCalls():
		hello.Capabilities = []byte(mcp.SilentCapabilities)
	case server.Scope == config.ScopeSession && owner.Conversation != "":
		hello = owner.Hello
		if hello.Capabilities == nil {
			hello.Capabilities = []byte(mcp.WebCapabilities)
		}
	case server.Scope != config.ScopeShared:
		hello.Capabilities = []byte(mcp.UserCapabilities)
	}
	// The filesystem server swaps its allowed folders for its client's roots, so only the operator may offer any.
	// Tasks that a server would create on the client have no route back to it.
	capabilities := rawjson.Split(hello.Capabilities).Without("tasks")
	if server.Roots != nil {
		capabilities = capabilities.With("roots", []byte("{}"))
	} else if !server.ClientRoots {
		capabilities = capabilities.Without("roots")
	}
	hello.Capabilities = capabilities.Bytes()
	return hello
}

// Roots returns the operator's answer to roots/list for an owner's process, or nil if there is none.
func Roots(server *config.Server, owner *Owner) []byte {
	values, _ := server.ValuesFor(owner.User) // one that lacks a value gets no process to be told
	return rootsOf(server.With(values))
}

func rootsOf(server *config.Server) []byte {
	if server.Roots == nil {
		return nil
	}
	var roots [][]byte
	for _, uri := range server.Roots {
		roots = append(roots, rawjson.Build(rawjson.Text("uri", uri)))
	}
	return rawjson.Build(rawjson.Field("roots", rawjson.Array(roots)))
}

package methods

import (
	"context"
	"errors"
	"slices"
	"strings"

	"mcpbridge/bridge"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/jsonrpc"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// maxSkillPages bounds the pages that are read of one server's list.
const maxSkillPages = 100

// skillsCapability is nil if no server has skills.
func skillsCapability(sources []catalog.Source) []byte {
	with, withDirectories := declaring(sources), declaring(sources, "directoryRead")
	switch len(with) {
	case 0:
		return nil
	case len(withDirectories):
		return []byte(`{"directoryRead":true}`)
	}
	return []byte("{}")
}

// declaring names the servers that declare the Skills extension, or one of its settings.
func declaring(sources []catalog.Source, setting ...string) (servers []string) {
	path := append([]string{"extensions", mcp.SkillsExtension}, setting...)
	for _, source := range sources {
		if source.Listing.Has(path...) {
			servers = append(servers, source.Server.Name)
		}
	}
	return servers
}

// skillServers are in the order of the settings, in which the first of two to serve a URI has it.
func (s *Server) skillServers(ctx context.Context, r *Request, setting ...string) ([]string, error) {
	view, _, err := s.view(ctx, r, catalog.Resources)
	if err != nil {
		return nil, err
	}
	usable := usableSources(s.app.Directory.Routing(), view, &r.Caller)
	return declaring(usable, setting...), nil
}

func (s *Server) skills(ctx context.Context, r *Request) (mcp.Result, error) {
	if r.Caller.Server != "" {
		return s.app.Gateway.Do(ctx, newCall(r, ""))
	}
	var setting []string
	if r.Method == mcp.ReadDirectory {
		setting = []string{"directoryRead"}
	}
	servers, err := s.skillServers(ctx, r, setting...)
	switch {
	case err != nil:
		return mcp.Result{}, err
	case len(servers) == 0:
		return mcp.Result{}, bridge.UnknownMethod(r.Method)
	case len(servers) == 1:
		return s.app.Gateway.Do(ctx, newCall(narrowed(r, servers[0]), ""))
	case r.Method == mcp.ListSkills:
		return s.mergeSkills(ctx, r, servers)
	}
	return firstThatHas(servers, func(server string) (mcp.Result, error) {
		return s.app.Gateway.Do(ctx, newCall(narrowed(r, server), ""))
	})
}

// readResource also finds a skill's file that no server lists, and that no list of skills has named to the caller.
func (s *Server) readResource(ctx context.Context, r *Request) (mcp.Result, error) {
	result, err := s.named(ctx, r, "uri")
	if !isUnknownURI(err) || r.Caller.Server != "" || !strings.HasPrefix(r.params.Text("uri"), "skill://") {
		return result, err
	}
	servers, _ := s.skillServers(ctx, r) // without them, the first answer stands
	if len(servers) == 0 {
		return result, err
	}
	return firstThatHas(servers, func(server string) (mcp.Result, error) { return s.named(ctx, narrowed(r, server), "uri") })
}

func narrowed(r *Request, server string) *Request {
	own := *r
	own.Caller.Server = server
	return &own
}

// firstThatHas gives a server's failure only if no other has the URI.
func firstThatHas(servers []string, ask func(server string) (mcp.Result, error)) (mcp.Result, error) {
	var failure error
	for _, server := range servers {
		result, err := ask(server)
		if err == nil {
			return result, nil
		}
		if failure == nil || isUnknownURI(failure) {
			failure = err
		}
	}
	return mcp.Result{}, failure
}

func isUnknownURI(err error) bool {
	if err == nil {
		return false
	}
	refusal := fault.From(err).RPC
	return refusal != nil && (refusal.Code == jsonrpc.CodeInvalidParams || refusal.Code == mcp.CodeResourceNotFound)
}

// mergeSkills gives all servers' skills on one page.
func (s *Server) mergeSkills(ctx context.Context, r *Request, servers []string) (mcp.Result, error) {
	if r.params.Text("cursor") != "" {
		return mcp.Result{}, fault.New(fault.InvalidArguments, "the cursor is unknown: list again from the start")
	}
	lists, failures := make([][][]byte, len(servers)), make([]error, len(servers))
	for i, server := range slices.Backward(servers) { // a URI goes to the server that has last linked to it
		lists[i], failures[i] = s.allSkillsOf(ctx, narrowed(r, server))
	}
	var skills [][]byte
	var omitted bridge.Omissions
	owners := map[string]string{}
	for i, server := range servers {
		for _, skill := range lists[i] {
			uri := rawjson.String(rawjson.Get(skill, "uri"))
			if owner, isTaken := owners[uri]; isTaken {
				failures[i] = fault.New(fault.Conflict, "server %q has the skill %.200q too: /servers/%s/mcp serves this one", owner, uri,
					server)
				continue
			}
			owners[uri], skills = server, append(skills, skill)
		}
		if failures[i] != nil {
			omitted = append(omitted, bridge.Omission{Server: server, Cause: failures[i]})
		}
	}
	if skills == nil && len(omitted) == len(servers) {
		return mcp.Result{}, errors.Join(failures...)
	}
	return withOmissions(mcp.NewResult(rawjson.Build(rawjson.Field("skills", rawjson.Array(skills)))), omitted), nil
}

// allSkillsOf returns what it has read before an error too.
func (s *Server) allSkillsOf(ctx context.Context, r *Request) (skills [][]byte, _ error) {
	room := int64(s.app.Directory.Settings().MaxResult)
	for range maxSkillPages {
		page, err := s.app.Gateway.Do(ctx, newCall(r, ""))
		if err != nil {
			return skills, err
		}
		skills = slices.AppendSeq(skills, rawjson.Elements(page.Fields.Get("skills")))
		if page.Fields.Text("nextCursor") == "" {
			return skills, nil
		}
		r.params = r.params.With("cursor", page.Fields.Get("nextCursor"))
		room -= int64(len(page.Raw))
		if room < 0 {
			break
		}
	}
	return skills, fault.New(fault.TooLarge, "it has more skills than one list takes: /servers/%s/mcp has them all", r.Caller.Server)
}

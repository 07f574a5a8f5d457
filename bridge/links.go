package bridge

import (
	"bytes"
	"context"
	"slices"

	"mcpbridge/bridge/storage"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// MaxLinks is how many of the newest links are remembered.
const MaxLinks = 50_000

// links remembers which server gave each principal a URI, which need not be in any list.
// A cluster has a second table in memory, so that a link still works through this node while Redis is away.
type links []storage.Table

// server names the server that linked the caller to a URI, or is empty.
func (l links) server(ctx context.Context, caller *Caller, uri string) string {
	for _, table := range l {
		if server, _ := table.Get(ctx, storage.Key(caller.Principal.Owner(), uri)); server != nil {
			return string(server)
		}
	}
	return ""
}

// remember notes the resources that the result of a tool, a prompt or a task links to or embeds, and the files of skills.
func (l links) remember(ctx context.Context, caller *Caller, route Route, result mcp.Result) {
	if !bytes.Contains(result.Raw, []byte(`"uri"`)) {
		return
	}
	blocks := slices.Collect(rawjson.Elements(result.Fields.Get("content")))
	blocks = slices.AppendSeq(blocks, rawjson.Elements(rawjson.Get(result.Fields.Get("result"), "content")))
	for message := range rawjson.Elements(result.Fields.Get("messages")) {
		blocks = append(blocks, rawjson.Get(message, "content"))
	}
	for _, skill := range append(slices.Collect(rawjson.Elements(result.Fields.Get("skills"))), result.Fields.Get("skill")) {
		blocks = slices.AppendSeq(append(blocks, skill), rawjson.Elements(rawjson.Get(skill, "resources")))
	}
	var keys []string
	for _, block := range blocks {
		if embedded := rawjson.Get(block, "resource"); embedded != nil {
			block = embedded
		}
		if uri := rawjson.String(rawjson.Get(block, "uri")); uri != "" && len(keys) < MaxLinks {
			keys = append(keys, storage.Key(caller.Principal.Owner(), uri))
		}
	}
	for _, table := range l {
		// A failure to remember must not cost the caller the result.
		_ = table.Of(caller.Principal.Owner()).Set(ctx, keys, []byte(route.Server.Config.Name), route.Settings.MaxRetention)
	}
}

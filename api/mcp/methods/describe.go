package methods

import (
	"context"
	"slices"
	"strings"

	"mcpbridge/bridge"
	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/wire/mcp"
	"mcpbridge/bridge/wire/rawjson"
)

// description is what the bridge tells an MCP client about itself.
type description struct {
	Capabilities []byte
	Info         []byte
	Instructions string
}

// describe merges what the caller's servers declare, leaving out what the bridge could not route.
func describe(ctx context.Context, directory *bridge.Directory, caller *bridge.Caller) description {
	directory.AwaitStart(ctx, caller)
	routing := directory.Routing()
	view := routing.View(caller)
	usable := usableSources(routing, view, caller)
	description := description{Capabilities: capabilities(view, usable, caller.Revision), Info: mcp.Identity()}
	var instructions []string
	for _, source := range view.Sources {
		if source.Listing == nil {
			continue
		}
		if caller.Server != "" && rawjson.IsObject(source.Listing.Info) {
			description.Info = source.Listing.Info
		}
		if text := source.Listing.Instructions; text != "" && len(view.Sources) > 1 {
			instructions = append(instructions,
				"Server "+source.Server.Name+", whose tools are named "+source.Server.ExposedPrefix()+"*:\n"+text)
		} else if text != "" {
			instructions = append(instructions, text)
		}
	}
	description.Instructions = strings.Join(instructions, "\n\n")
	return description
}

// usableSources are the servers that a caller is allowed as a whole, which the requests of an extension need.
func usableSources(routing *bridge.Routing, view *catalog.Catalog, caller *bridge.Caller) []catalog.Source {
	return slices.DeleteFunc(slices.Clone(view.Sources), func(source catalog.Source) bool {
		server := routing.ServerNamed(source.Server.Name)
		return server == nil || !routing.CanUseResources(caller, server.Config)
	})
}

func capabilities(view *catalog.Catalog, usable []catalog.Source, revision string) []byte {
	declared := func(path ...string) bool {
		return slices.ContainsFunc(view.Sources, func(source catalog.Source) bool { return source.Listing.Has(path...) })
	}
	// A client asks only once, so a server that has yet to list is taken to have everything.
	pending := slices.ContainsFunc(view.Sources, func(s catalog.Source) bool { return s.Listing == nil && s.Server.Startable() })
	merged := rawjson.Object{rawjson.Field("tools", []byte(`{"listChanged":true}`))}
	offer := func(name, value string, available bool) {
		if available {
			merged = merged.With(name, []byte(value))
		}
	}
	offer("prompts", `{"listChanged":true}`, pending || declared("prompts"))
	offer("resources", `{"listChanged":true}`, declared("resources"))
	offer("resources", `{"listChanged":true,"subscribe":true}`, pending || declared("resources", "subscribe"))
	offer("completions", `{}`, pending || declared("completions"))
	offer("logging", `{}`, pending || declared("logging"))

	// A task passes through only between a client and a server of one era.
	inEra := func(stateless bool, path ...string) bool {
		return slices.ContainsFunc(view.Sources, func(s catalog.Source) bool {
			return s.Listing.Has(path...) && (s.Listing.Revision == mcp.Stateless) == stateless
		})
	}
	passesTasks := revision == mcp.LatestHandshake && inEra(false, "tasks", "requests", "tools", "call")
	offer("tasks", `{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`, passesTasks)
	for _, group := range []string{"extensions", "experimental"} {
		extensions := routableExtensions(view, usable, group)
		if group == "extensions" && revision == mcp.Stateless && inEra(true, group, mcp.TasksExtension) {
			extensions = extensions.With(mcp.TasksExtension, []byte("{}"))
		}
		if skills := skillsCapability(usable); group == "extensions" && skills != nil {
			extensions = extensions.With(mcp.SkillsExtension, skills)
		}
		offer(group, string(extensions.Bytes()), len(extensions) > 0)
	}
	return merged.Bytes()
}

// isRelayable is false for an extension that needs more than its requests passed on, since notifications of its own are not.
// MCP's own are announced only where the bridge has code for them.
func isRelayable(extension string) bool {
	return extension != "events" && !strings.HasPrefix(extension, "io.modelcontextprotocol/") &&
		!strings.HasPrefix(extension, "claude/channel")
}

// routableExtensions are those that only one server declares, so that a request cannot be meant for another.
func routableExtensions(view *catalog.Catalog, usable []catalog.Source, group string) rawjson.Object {
	var extensions rawjson.Object
	for _, source := range view.Sources {
		isUsable := slices.ContainsFunc(usable, func(s catalog.Source) bool { return s.Server == source.Server })
		for _, extension := range bridge.Extensions(source, group) {
			if extension.Name == mcp.AppsExtension { // it has no requests of its own
				extensions = extensions.With(extension.Name, extension.Value)
			} else if isUsable && isRelayable(extension.Name) &&
				view.Sole(func(s catalog.Source) bool { return s.Listing.Has(group, extension.Name) }) != nil {
				extensions = append(extensions, extension)
			}
		}
	}
	return extensions
}

package catalog

import (
	"cmp"
	"math"
	"slices"

	"mcpbridge/bridge/config"
	"mcpbridge/bridge/wire/rawjson"
)

// Source is one server's part of a catalogue.
type Source struct {
	Server *config.Server
	// Seniority settles a clash of names: the lower number keeps its name.
	Seniority int
	// Listing is nil until the server has listed.
	Listing *Listing
}

// Item is a tool, prompt, resource or template as callers see it.
type Item struct {
	*Definition
	Server *config.Server
	// Name is what callers use: an exposed name, a URI or a URI template.
	Name string
	// FullName is the prefix and the upstream name. Gates match it, so a substitute name escapes no rule.
	FullName string
	// Exposed is the definition under Name.
	Exposed []byte

	// IsOperation is set for what the bridge does itself and lists as no tool. Roles apply to it, and toolsets do not.
	IsOperation bool

	override *config.Override
}

// Catalog is a set of items in a stable order. It is safe for concurrent use.
type Catalog struct {
	Sources []Source

	items  [kinds][]*Item
	byName [kinds]map[string]*Item
	memo   memo
}

// Build merges the sources, in their order.
func Build(sources []Source) *Catalog {
	c := &Catalog{Sources: sources}
	for kind := range kinds {
		var claims []claim
		for _, source := range sources {
			for _, definition := range source.Listing.Items(kind) {
				name := definition.UpstreamName
				item := &Item{Definition: definition, Server: source.Server, Name: name, FullName: name, Exposed: definition.Repaired}
				if kind == Tools {
					item.override = source.Server.Overrides[name]
				}
				rank := source.Seniority
				if kind == Tools && !source.Server.Exposes(name) {
					rank += math.MaxInt32 / 2 // a hidden tool takes no name from a shown one
				}
				c.items[kind] = append(c.items[kind], item)
				claims = append(claims, claim{item: item, rank: rank})
			}
		}
		slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.rank, b.rank) })
		if kind == Tools || kind == Prompts {
			c.byName[kind] = assignNames(claims, kind)
			continue
		}
		// A URI cannot be renamed, since results link to it. The senior server keeps it.
		c.byName[kind] = make(map[string]*Item, len(claims))
		for _, claim := range slices.Backward(claims) {
			c.byName[kind][claim.item.Name] = claim.item
		}
	}
	return c
}

type claim struct {
	item *Item
	rank int
}

// Find returns the item that callers know by name, or nil.
func (c *Catalog) Find(kind Kind, name string) *Item { return c.byName[kind][name] }

// Items returns the items of one kind, each name once.
func (c *Catalog) Items(kind Kind) []*Item {
	if len(c.items[kind]) == len(c.byName[kind]) {
		return c.items[kind]
	}
	return slices.DeleteFunc(slices.Clone(c.items[kind]), func(item *Item) bool { return c.byName[kind][item.Name] != item })
}

// WithOnly returns the catalogue less the tools that are not named.
func (c *Catalog) WithOnly(tools []string) *Catalog {
	part := &Catalog{Sources: c.Sources, items: c.items, byName: c.byName}
	part.items[Tools], part.byName[Tools] = nil, map[string]*Item{}
	for _, name := range tools {
		if tool := c.byName[Tools][name]; tool != nil && part.byName[Tools][name] == nil {
			part.items[Tools] = append(part.items[Tools], tool)
			part.byName[Tools][name] = tool
		}
	}
	return part
}

// Filter returns the part of the catalogue that is kept, under the same names.
func (c *Catalog) Filter(keepServer func(*config.Server) bool, keep func(Kind, *Item) bool) *Catalog {
	part := &Catalog{}
	kept := map[*config.Server]bool{}
	for _, source := range c.Sources {
		if keepServer(source.Server) {
			kept[source.Server] = true
			part.Sources = append(part.Sources, source)
		}
	}
	for kind := range kinds {
		part.byName[kind] = map[string]*Item{}
		for _, item := range c.items[kind] {
			if !kept[item.Server] || !keep(kind, item) {
				continue
			}
			part.items[kind] = append(part.items[kind], item)
			if part.byName[kind][item.Name] == nil || c.byName[kind][item.Name] == item {
				part.byName[kind][item.Name] = item
			}
		}
	}
	return part
}

// Of returns one server's part of the catalogue, under the same names.
func (c *Catalog) Of(server string) *Catalog {
	return c.Filter(func(s *config.Server) bool { return s.Name == server }, func(Kind, *Item) bool { return true })
}

// Alone is Of without that server's prefix.
func (c *Catalog) Alone(server string) *Catalog {
	part := c.Of(server)
	for kind := range kinds {
		clear(part.byName[kind])
		for i, item := range part.items[kind] {
			renamed := *item
			renamed.exposeAs(item.shortName())
			if part.byName[kind][renamed.Name] != nil { // an override has taken another tool's name
				renamed.exposeAs(substitute(item, 0))
			}
			part.items[kind][i], part.byName[kind][renamed.Name] = &renamed, &renamed
		}
	}
	return part
}

// ToolList encodes tools as {"tools": [...]}.
func ToolList(items []*Item) []byte {
	definitions := make([][]byte, len(items))
	for i, item := range items {
		definitions[i] = item.Exposed
	}
	return rawjson.Build(rawjson.Field("tools", rawjson.Array(definitions)))
}

package translate

import (
	"slices"

	"mcpbridge/bridge/wire/jsontree"
)

// branching are the groups of keywords that can hold further arguments. The keywords of one group mean something only together.
var branching = [][]string{{"anyOf"}, {"oneOf"}, {"if", "then", "else"}, {"dependentSchemas"}}

// merged gives one schema for several that all apply, and uses them up. Of two with one keyword the first stands, so the result
// may allow more. Only a second choice or condition is left in allOf, where flatten finds its arguments.
func merged(parts []*jsontree.Node) *jsontree.Node {
	if len(parts) == 1 {
		return parts[0]
	}
	out := jsontree.Object()
	var required, properties, left []*jsontree.Node
	for _, part := range parts {
		left = append(left, takeClashes(part, out)...)
		left = append(left, part.Get("allOf").List()...)
		required = append(required, part.Get("required").List()...)
		if own := part.Get("properties"); own != nil {
			properties = append(properties, own)
		}
		for _, m := range part.Members {
			if out.Get(m.Name) == nil {
				out.Add(m.Name, m.Value)
			}
		}
	}
	if len(required) > 0 {
		out.Set("required", names(jsontree.Array(required...)))
	}
	if len(properties) > 1 {
		out.Set("properties", mergedProperties(properties))
	}
	if len(left) > 0 {
		out.Set("allOf", jsontree.Array(left...))
	}
	return out
}

// takeClashes takes out of a part each branching group that the schema has already.
func takeClashes(part, schema *jsontree.Node) (taken []*jsontree.Node) {
	for _, group := range branching {
		if !hasAny(schema, group) || !hasAny(part, group) {
			continue
		}
		taken = append(taken, pick(part, group...))
		for _, keyword := range group {
			part.Remove(keyword)
		}
	}
	return taken
}

func hasAny(schema *jsontree.Node, keywords []string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return schema.Get(keyword) != nil })
}

func mergedProperties(lists []*jsontree.Node) *jsontree.Node {
	var all propertySet
	for _, list := range lists {
		for _, m := range list.Members {
			all.add(m.Name, m.Value)
		}
	}
	return all.combine(merged)
}

// propertySet collects the schemas that each property has, in the order in which the names first come.
type propertySet struct {
	names   []string
	schemas map[string][]*jsontree.Node
}

func (p *propertySet) has(name string) bool { return p.schemas[name] != nil }

func (p *propertySet) add(name string, schema *jsontree.Node) {
	if p.schemas == nil {
		p.schemas = map[string][]*jsontree.Node{}
	}
	if !p.has(name) {
		p.names = append(p.names, name)
	}
	p.schemas[name] = append(p.schemas[name], schema)
}

// combine gives a value for the keyword properties.
func (p *propertySet) combine(intoOne func([]*jsontree.Node) *jsontree.Node) *jsontree.Node {
	out := jsontree.Object()
	for _, name := range p.names {
		out.Add(name, intoOne(p.schemas[name]))
	}
	return out
}

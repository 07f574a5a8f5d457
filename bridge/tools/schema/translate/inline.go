package translate

import (
	"slices"

	"mcpbridge/bridge/wire/jsontree"
)

// maxCopies bounds the subschemas that references add to one schema, since a few references that double can make billions.
const maxCopies = 5000

// inliner copies a rebased schema with each reference and allOf written out.
type inliner struct {
	schemas *Components
	// open are the targets that are being written out, and maxOpen is how many may be.
	open    []*jsontree.Node
	maxOpen int
	copies  int
}

// inline follows references as deep as it can within maxCopies, so that no argument is described worse than another.
func inline(schema *jsontree.Node, schemas *Components) *jsontree.Node {
	for maxOpen := 16; ; maxOpen /= 2 {
		in := inliner{schemas: schemas, maxOpen: maxOpen}
		out := in.schema(schema)
		if in.copies <= maxCopies || maxOpen <= 1 {
			return out
		}
	}
}

func (in *inliner) schema(source *jsontree.Node) *jsontree.Node {
	if len(in.open) > 0 {
		in.copies++
	}
	out := mapSubschemas(source, in.schema)
	parts := out.Get("allOf").List()
	if target := in.schemas.Target(out.Get("$ref")); target != nil {
		parts = slices.Insert(parts, 0, in.follow(target))
	}
	out.Remove("$ref")
	out.Remove("allOf")
	for _, part := range parts {
		merge(out, part)
	}
	return out
}

// follow gives only the outline of a target that holds itself, or lies too deep.
func (in *inliner) follow(target *jsontree.Node) *jsontree.Node {
	if slices.Contains(in.open, target) || len(in.open) >= in.maxOpen || in.copies > maxCopies {
		return pick(target, "type", "title", "description")
	}
	in.open = append(in.open, target)
	out := in.schema(target)
	in.open = in.open[:len(in.open)-1]
	return out
}

// merge adds a part's keywords to a schema. Where both have one, the schema's own stands, so the result may allow more.
func merge(schema, part *jsontree.Node) {
	for _, m := range part.Members {
		own := schema.Get(m.Name)
		switch {
		case own == nil:
			schema.Add(m.Name, m.Value)
		case m.Name == "required":
			schema.Set(m.Name, names(jsontree.Array(slices.Concat(own.Items, m.Value.Items)...)))
		case m.Name == "properties":
			mergeProperties(own, m.Value)
		}
	}
}

func mergeProperties(own, more *jsontree.Node) {
	byName := map[string]*jsontree.Node{}
	for _, m := range own.Members {
		byName[m.Name] = m.Value
	}
	for _, m := range more.Members {
		if known := byName[m.Name]; known != nil {
			merge(known, m.Value)
		} else {
			own.Add(m.Name, m.Value)
		}
	}
}

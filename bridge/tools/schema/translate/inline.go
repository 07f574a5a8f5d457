package translate

import (
	"slices"

	"mcpbridge/bridge/wire/jsontree"
)

// These bound what references add to one schema, since a few references that double can make billions of subschemas.
const (
	maxCopies = 5000
	// maxGrowth is in bytes, beyond the size of the original.
	maxGrowth = 256 << 10
)

// inliner copies a rebased schema with each reference and allOf written out.
type inliner struct {
	schemas *Components
	// open are the targets that are being written out, and maxOpen is how many may be.
	open    []*jsontree.Node
	maxOpen int
	copies  int
	// room is the bytes that references may still add.
	room int
}

// inline follows references as deep as it can within the bounds, so that no argument is described worse than another.
func inline(schema *jsontree.Node, schemas *Components, originalSize int) *jsontree.Node {
	for maxOpen := 16; ; maxOpen /= 2 {
		in := inliner{schemas: schemas, maxOpen: maxOpen, room: originalSize + maxGrowth}
		out := in.schema(schema)
		if !in.isFull() || maxOpen <= 1 {
			return out
		}
	}
}

func (in *inliner) isFull() bool { return in.copies > maxCopies || in.room < 0 }

func (in *inliner) schema(source *jsontree.Node) *jsontree.Node {
	if len(in.open) > 0 {
		in.copies++
	}
	out := mapSubschemas(source, in.schema)
	parts := []*jsontree.Node{out}
	if target := in.schemas.Target(out.Get("$ref")); target != nil {
		parts = append(parts, in.follow(target))
	}
	parts = append(parts, out.Get("allOf").List()...)
	out.Remove("$ref")
	out.Remove("allOf")
	return merged(parts)
}

// follow gives only the outline of a target that holds itself, or lies too deep.
func (in *inliner) follow(target *jsontree.Node) *jsontree.Node {
	if in.room < 0 {
		return pick(target, "type")
	}
	if slices.Contains(in.open, target) || len(in.open) >= in.maxOpen || in.isFull() {
		outline := pick(target, "type", "title", "description")
		in.charge(outline)
		return outline
	}
	in.charge(target)
	in.open = append(in.open, target)
	out := in.schema(target)
	in.open = in.open[:len(in.open)-1]
	return out
}

func (in *inliner) charge(copied *jsontree.Node) { in.room -= len(copied.AppendTo(nil)) }

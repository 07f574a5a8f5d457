package translate

import (
	"cmp"
	"slices"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
)

// rebaser turns a tool's schema into one that means the same inside the document.
//
// Whatever is referred to becomes a component, so that every $ref has the one form that all
// OpenAPI tools read. Definitions that nothing uses are left out. A reference that leads nowhere,
// or out of the schema, is dropped, as is a keyword with a value of the wrong form. So is one that
// JSON Schema does not define: it constrains nothing, and OpenAPI tools refuse it or act on it.
type rebaser struct {
	*resolver
	schemas  *Components
	prefix   string
	root     *jsontree.Node
	oldDraft bool

	converted map[*jsontree.Node]*jsontree.Node // a schema's keywords, converted once
	hoisted   map[*jsontree.Node]string         // the component's name, for a schema that is referred to
	pending   []hoist
}

type hoist struct{ source, component *jsontree.Node }

// Rebase gives the schema to put in an operation, and adds its parts to schemas under prefix.
func Rebase(root *jsontree.Node, prefix string, schemas *Components) *jsontree.Node {
	draft := root.Get("$schema").Text()
	idKeyword := "$id"
	if strings.Contains(draft, "/draft-04/") {
		idKeyword = "id"
	}
	r := &rebaser{
		resolver: newResolver(root, idKeyword), schemas: schemas, prefix: prefix, root: root,
		oldDraft: strings.Contains(draft, "/draft-0"), converted: map[*jsontree.Node]*jsontree.Node{}, hoisted: map[*jsontree.Node]string{},
	}
	out := r.schema(root)
	for i := 0; i < len(r.pending); i++ {
		r.schema(r.pending[i].source)
	}
	// Each schema that is referred to moves to its component, and leaves a reference behind.
	for _, h := range r.pending {
		inPlace := r.converted[h.source]
		*h.component, *inPlace = *inPlace, *Reference("schemas", r.hoisted[h.source])
	}
	loops := loopBreaker{schemas, map[*jsontree.Node]bool{}}
	for _, h := range r.pending {
		loops.visit(h.component)
	}
	return out
}

func (r *rebaser) schema(source *jsontree.Node) *jsontree.Node {
	if out := r.converted[source]; out != nil {
		return out
	}
	out := jsontree.Object()
	r.converted[source] = out
	if source.Is('f') {
		out.Add("not", jsontree.Object())
	}
	if r.oldDraft && source.Get("$ref").Is('"') {
		out.Members = r.keywords(source, annotatedRef(source))
	} else if source.Is('{') {
		out.Members = r.keywords(source, modernized(source))
	}
	return out
}

func (r *rebaser) keywords(source, keywords *jsontree.Node) []jsontree.Member {
	out := jsontree.Object()
	var refs []*jsontree.Node
	for _, m := range keywords.Members {
		if f := formOf(m.Name); f != refersTo {
			out.Add(m.Name, r.value(f, m.Value))
		} else if target := r.resolve(source, m.Name); target != nil {
			refs = append(refs, r.refer(target))
		}
	}
	if len(refs) > 0 {
		out.Members = slices.Concat(refs[0].Members, out.Members)
		require(out, refs[1:]...)
	}
	if source.Get("nullable").Is('t') {
		allowNull(out)
	}
	tidyValues(out)
	return out.Members
}

func (r *rebaser) value(f form, value *jsontree.Node) *jsontree.Node {
	switch {
	case f == schemaOrBool && value.IsBool():
		return value
	case (f == oneSchema || f == schemaOrBool) && value.IsSchema():
		return r.schema(value)
	case f == schemaList && len(value.Items) > 0:
		out := jsontree.Array()
		for _, item := range value.Items {
			out.Items = append(out.Items, r.schema(item))
		}
		return out
	case f == schemaMap && value.Is('{'):
		out := jsontree.Object()
		for _, m := range value.Members {
			out.Add(m.Name, r.schema(m.Value))
		}
		return out
	default:
		return checked(f, value)
	}
}

func (r *rebaser) refer(target *jsontree.Node) *jsontree.Node {
	if r.hoisted[target] == "" {
		wanted := r.prefix
		if target != r.root {
			wanted += "." + cmp.Or(r.names[target], "item")
		}
		name, component := r.schemas.reserve(wanted)
		r.hoisted[target] = name
		r.pending = append(r.pending, hoist{target, component})
	}
	return Reference("schemas", r.hoisted[target])
}

// require adds to what a converted schema demands.
func require(schema *jsontree.Node, more ...*jsontree.Node) {
	if len(more) > 0 {
		schema.Set("allOf", jsontree.Array(slices.Concat(schema.Get("allOf").List(), more)...))
	}
}

// loopBreaker drops a reference that leads back to its own schema with no step into the value.
// Such a loop means nothing, and readers of the document hang on it or refuse it.
type loopBreaker struct {
	schemas *Components
	open    map[*jsontree.Node]bool // true while a schema is being visited, false after
}

func (l loopBreaker) visit(schema *jsontree.Node) {
	if _, seen := l.open[schema]; seen || schema == nil {
		return
	}
	l.open[schema] = true
	if target := l.schemas.Target(schema.Get("$ref")); l.open[target] {
		schema.Remove("$ref")
	} else {
		l.visit(target)
	}
	for _, m := range schema.Members {
		switch m.Name {
		case "not", "if", "then", "else":
			l.visit(m.Value)
		case "allOf", "anyOf", "oneOf":
			for _, item := range m.Value.Items {
				l.visit(item)
			}
		case "dependentSchemas":
			for _, sub := range m.Value.Members {
				l.visit(sub.Value)
			}
		}
	}
	l.open[schema] = false
}

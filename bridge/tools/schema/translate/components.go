package translate

import (
	"strconv"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
)

const (
	schemasPrefix = "#/components/schemas/"
	maxNameLength = 120
)

// Components is the document's named schemas.
type Components struct {
	section *jsontree.Node
	byName  map[string]*jsontree.Node
	repeats map[string]int
}

// NewComponents adds to a section, which may hold some already.
func NewComponents(section *jsontree.Node) *Components {
	c := &Components{section: section, byName: map[string]*jsontree.Node{}, repeats: map[string]int{}}
	for _, m := range section.Fields() {
		c.byName[m.Name] = m.Value
	}
	return c
}

// reserve adds an empty schema for the caller to fill, under a free name that needs no escaping.
func (c *Components) reserve(wanted string) (name string, schema *jsontree.Node) {
	wanted = strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, wanted[:min(len(wanted), maxNameLength)])
	name = wanted
	for c.byName[name] != nil {
		c.repeats[wanted]++
		name = wanted + "-" + strconv.Itoa(c.repeats[wanted]+1)
	}
	schema = jsontree.Object()
	c.byName[name] = schema
	c.section.Add(name, schema)
	return name, schema
}

// Target is the schema that a $ref names.
func (c *Components) Target(ref *jsontree.Node) *jsontree.Node {
	return c.byName[strings.TrimPrefix(ref.Text(), schemasPrefix)]
}

// Reference refers to a member of an OpenAPI document's components.
func Reference(section, name string) *jsontree.Node {
	return jsontree.Object(jsontree.Field("$ref", jsontree.String("#/components/"+section+"/"+name)))
}

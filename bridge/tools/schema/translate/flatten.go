package translate

import (
	"maps"
	"slices"

	"mcpbridge/bridge/wire/jsontree"
)

// flatten gives a schema one list of properties. Providers refuse a choice at its top, and Open WebUI finds no arguments in one.
func flatten(schema *jsontree.Node) *jsontree.Node {
	var found arguments
	required := found.gather(schema)
	found.gatherConditional()
	list := jsontree.Array()
	for _, name := range slices.Sorted(maps.Keys(required)) {
		list.Items = append(list.Items, jsontree.String(name))
		if !found.has(name) { // Gemini refuses a required name that has no property
			found.add(name, jsontree.Object())
		}
	}
	flat := pick(schema, "title", "description", "additionalProperties", "patternProperties")
	flat.Members = slices.Insert(flat.Members, 0, jsontree.Field("type", jsontree.String("object")),
		jsontree.Field("properties", found.combine(oneOrAny)))
	flat.Add("required", names(list))
	return flat
}

// arguments are the properties of a schema's alternatives.
type arguments struct {
	propertySet
	// conditional are the subschemas met so far that apply only under a condition.
	conditional []*jsontree.Node
}

// gather returns the names that are always required.
func (a *arguments) gather(schema *jsontree.Node) map[string]bool {
	for _, m := range schema.Get("properties").Fields() {
		a.add(m.Name, m.Value)
	}
	for _, m := range slices.Concat(pick(schema, "then", "else").Members, schema.Get("dependentSchemas").Fields()) {
		a.conditional = append(a.conditional, m.Value)
	}
	required := map[string]bool{}
	for _, name := range schema.Get("required").List() {
		required[name.Text()] = true
	}
	maps.Copy(required, a.gatherChoice(schema.Get("anyOf").List()))
	maps.Copy(required, a.gatherChoice(schema.Get("oneOf").List()))
	for _, part := range schema.Get("allOf").List() {
		maps.Copy(required, a.gather(part))
	}
	return required
}

func (a *arguments) gatherChoice(alternatives []*jsontree.Node) map[string]bool {
	counts, inAll := map[string]int{}, map[string]bool{}
	for _, alternative := range alternatives {
		for name := range a.gather(alternative) {
			counts[name]++
			if counts[name] == len(alternatives) {
				inAll[name] = true
			}
		}
	}
	return inAll
}

// gatherConditional adds the arguments that only a condition has. What a condition says of another argument only narrows it.
func (a *arguments) gatherConditional() {
	extra := arguments{conditional: a.conditional}
	for i := 0; i < len(extra.conditional); i++ { // gather adds to them
		extra.gather(extra.conditional[i])
	}
	for _, name := range extra.names {
		if !a.has(name) {
			a.add(name, oneOrAny(extra.schemas[name]))
		}
	}
}

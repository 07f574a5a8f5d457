package translate

import (
	"slices"

	"mcpbridge/bridge/wire/jsontree"
)

// modernized gives a schema's keywords in their 2020-12 forms. The old forms mean nothing else in
// 2020-12, so they are recognised whatever draft the schema names.
func modernized(schema *jsontree.Node) *jsontree.Node {
	out := jsontree.Object(slices.Clone(schema.Members)...)
	rest := out.Get("additionalItems")
	out.Remove("additionalItems")
	if tuple := out.Get("items"); tuple.Is('[') {
		out.Remove("items")
		out.Set("prefixItems", tuple)
		out.Add("items", rest)
	}
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if bound := out.Get(pair[1]); out.Get(pair[0]).Is('t') && bound != nil {
			out.Set(pair[0], bound)
			out.Remove(pair[1])
		}
	}
	lists, schemas := jsontree.Object(), jsontree.Object()
	for _, m := range out.Get("dependencies").Fields() {
		if m.Value.Is('[') {
			lists.Add(m.Name, m.Value)
		} else {
			schemas.Add(m.Name, m.Value)
		}
	}
	for _, m := range []jsontree.Member{jsontree.Field("dependentRequired", lists), jsontree.Field("dependentSchemas", schemas)} {
		if len(m.Value.Members) > 0 && out.Get(m.Name) == nil {
			out.Add(m.Name, m.Value)
		}
	}
	return out
}

// annotatedRef drops what stands beside a $ref and would constrain it, as drafts before 2019 do.
func annotatedRef(schema *jsontree.Node) *jsontree.Node {
	return pick(schema, "$ref", "title", "description", "default", "examples", "deprecated")
}

package translate

import (
	"bytes"
	"slices"

	"mcpbridge/bridge/wire/jsontree"
)

// WithoutNullable gives OpenAPI 3.0's nullable its meaning, and leaves the rest of a schema in its own draft.
func WithoutNullable(schema []byte) []byte {
	if !bytes.Contains(schema, []byte(`"nullable"`)) {
		return schema
	}
	source, err := jsontree.Parse(schema)
	if err != nil {
		return schema
	}
	return withoutNullable(source).AppendTo(nil)
}

// withoutNullable looks everywhere but in literal values, since a reference may lead to any place.
func withoutNullable(source *jsontree.Node) *jsontree.Node {
	for _, item := range source.Items {
		withoutNullable(item)
	}
	for _, m := range source.Members {
		switch formOf(m.Name) {
		case anyValue, valueList:
		case schemaMap, definitions:
			for _, named := range m.Value.Members {
				withoutNullable(named.Value)
			}
		default:
			withoutNullable(m.Value)
		}
	}
	if source.Get("nullable").Is('t') {
		allowNull(source)
	}
	return source
}

// allowNull writes OpenAPI 3.0's nullable as 3.1 has it.
func allowNull(schema *jsontree.Node) {
	refusing := jsontree.Object()
	for _, keyword := range []string{"$ref", "allOf", "anyOf", "oneOf", "const"} {
		refusing.Add(keyword, schema.Get(keyword))
		schema.Remove(keyword)
	}
	if len(refusing.Members) > 0 {
		schema.Add("anyOf", jsontree.Array(refusing, jsontree.Object(jsontree.Field("type", jsontree.String("null")))))
	}
	if types := TypesOf(schema); types != nil && !slices.Contains(types, "null") {
		widened := jsontree.Array()
		for _, name := range append(types, "null") {
			widened.Items = append(widened.Items, jsontree.String(name))
		}
		schema.Set("type", widened)
	}
	if values := schema.Get("enum").List(); values != nil &&
		!slices.ContainsFunc(values, func(value *jsontree.Node) bool { return value.Is('n') }) {
		schema.Set("enum", jsontree.Array(append(slices.Clip(values), jsontree.Literal("null"))...))
	}
}

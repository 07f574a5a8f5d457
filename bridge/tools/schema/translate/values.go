package translate

import (
	"slices"

	"mcpbridge/bridge/wire/jsontree"
)

// tidyValues rewrites the literal values of a converted schema that OpenAPI tools would trip on.
func tidyValues(schema *jsontree.Node) {
	// Bundlers follow a $ref in "example", though in no other literal.
	if HoldsRef(schema.Get("example")) {
		schema.Remove("example")
	}
	// A choice of the wrong type can never be taken, and linters call it an error.
	if choices, types := schema.Get("enum"), TypesOf(schema); choices != nil && types != nil {
		schema.Set("enum", jsontree.Array(slices.DeleteFunc(slices.Clone(choices.Items), func(choice *jsontree.Node) bool {
			return !slices.ContainsFunc(types, func(name string) bool { return HasType(choice, name) })
		})...))
	}
}

package openapi

import "slices"

// tidyValues rewrites the literal values of a converted schema that OpenAPI tools would trip on.
func tidyValues(schema *node) {
	// Bundlers follow a $ref in "example", though in no other literal.
	if holdsRef(schema.get("example")) {
		schema.remove("example")
	}
	// A choice of the wrong type can never be taken, and linters call it an error.
	if choices, types := schema.get("enum"), typesOf(schema); choices != nil && types != nil {
		schema.set("enum", array(slices.DeleteFunc(slices.Clone(choices.items), func(choice *node) bool {
			return !slices.ContainsFunc(types, func(name string) bool { return hasType(choice, name) })
		})...))
	}
}

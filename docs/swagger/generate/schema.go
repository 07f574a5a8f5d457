package main

import "maps"

// upgradeSchema turns an OpenAPI 3.0 schema into a 3.1 one, in place.
func upgradeSchema(value any) {
	schema, ok := value.(object)
	if !ok {
		return
	}
	properties, _ := schema["properties"].(object)
	for _, property := range properties {
		upgradeSchema(property)
	}
	parts, _ := schema["allOf"].([]any)
	for _, part := range append([]any{schema["items"], schema["additionalProperties"]}, parts...) {
		upgradeSchema(part)
	}
	// Code generators read a bare object as one that must be empty.
	if schema["type"] == "object" && len(properties) == 0 && schema["additionalProperties"] == nil {
		schema["additionalProperties"] = true
	}
	if example, ok := schema["example"]; ok {
		delete(schema, "example")
		schema["examples"] = []any{example}
	}
	nullable := schema["nullable"] == true || schema["x-nullable"] == true
	delete(schema, "nullable")
	delete(schema, "x-nullable")
	if nullable {
		allowNull(schema)
	}
}

func allowNull(schema object) {
	if name, typed := schema["type"].(string); typed {
		schema["type"] = []any{name, "null"}
		if choices, ok := schema["enum"].([]any); ok {
			schema["enum"] = append(choices, nil)
		}
		return
	}
	inner := maps.Clone(schema)
	delete(inner, "description")
	maps.DeleteFunc(schema, func(keyword string, _ any) bool { return keyword != "description" })
	schema["anyOf"] = []any{inner, object{"type": "null"}}
}

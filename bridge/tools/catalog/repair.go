package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpbridge/bridge/tools/schema"
	"mcpbridge/bridge/wire/rawjson"
	"mcpbridge/bridge/wire/repair"
)

// The official clients refuse a whole list for one definition that strays from MCP's schema.

var (
	// memberForms has the optional members of all four kinds.
	memberForms = repair.Members{
		"title": repair.String, "description": repair.String, "mimeType": repair.String, "_meta": repair.Object, "size": repair.Size,
		"icons": repair.Icons,
		"arguments": repair.ListOf(repair.ObjectOf("name",
			repair.Members{"title": repair.String, "description": repair.String, "required": repair.Boolean})),
		"execution":    repair.ObjectOf("", repair.Members{"taskSupport": repair.OneOf("required", "optional", "forbidden")}),
		"outputSchema": mendOutputSchema,
	}
	toolAnnotations = repair.ObjectOf("", repair.Members{
		"title": repair.String, "readOnlyHint": repair.Boolean, "destructiveHint": repair.Boolean, "idempotentHint": repair.Boolean,
		"openWorldHint": repair.Boolean,
	})
)

// repairDefinition returns a definition that every client accepts, which is the very same text if that was sound.
func repairDefinition(kind Kind, raw []byte) ([]byte, error) {
	fields := rawjson.Split(repair.ObjectOf("", memberForms)(raw))
	switch kind {
	case Tools:
		input, err := objectSchema(fields.Get("inputSchema"))
		if err != nil {
			return nil, fmt.Errorf("its inputSchema %w", err)
		}
		fields = fields.With("inputSchema", input).With("annotations", toolAnnotations(fields.Get("annotations")))
	case Resources, Templates:
		fields = fields.With("annotations", repair.Annotations(fields.Get("annotations")))
		if !rawjson.IsString(fields.Get("name")) {
			fields = fields.With("name", fields.Get(kind.key()))
		}
	}
	return repair.UnlessSame(raw, fields), nil
}

// objectSchema mends a schema that plainly means an object.
func objectSchema(text []byte) ([]byte, error) {
	if rawjson.Absent(text) || rawjson.IsTrue(text) || string(text) == "[]" { // PHP writes an empty map as []
		text = []byte("{}")
	}
	if !rawjson.IsObject(text) {
		return nil, errors.New("is not a JSON Schema")
	}
	keywords := rawjson.Split(text)
	stated := keywords.Get("type")
	types := append(slices.Collect(rawjson.Elements(stated)), stated)
	if !rawjson.Absent(stated) &&
		!slices.ContainsFunc(types, func(t []byte) bool { return strings.EqualFold(rawjson.String(t), "object") }) {
		return nil, fmt.Errorf("has the type %.60s, but arguments are always an object", stated)
	}
	properties, err := mendProperties(keywords.Get("properties"))
	keywords = keywords.With("type", []byte(`"object"`)).With("properties", properties).With("$schema",
		repair.String(keywords.Get("$schema")))
	return repair.UnlessSame(text, keywords.With("required", repair.ListOf(repair.String)(keywords.Get("required")))), err
}

func mendProperties(text []byte) ([]byte, error) {
	if rawjson.Absent(text) || string(text) == "[]" {
		return nil, nil
	}
	if !rawjson.IsObject(text) {
		return nil, errors.New("has properties that are not a map of schemas")
	}
	properties := rawjson.Split(text)
	for i, property := range properties {
		switch string(property.Value) {
		case "true", "null", "[]":
			properties[i].Value = []byte("{}")
		case "false":
			properties[i].Value = []byte(`{"not":{}}`)
		}
		if !rawjson.IsObject(properties[i].Value) {
			return nil, fmt.Errorf("has the property %.60q, which is not a schema", property.Name)
		}
	}
	return repair.UnlessSame(text, properties), nil
}

// mendOutputSchema drops a schema that does not compile, since clients compile each one as they list.
func mendOutputSchema(text []byte) []byte {
	if !rawjson.IsObject(text) {
		return nil
	}
	if rawjson.String(rawjson.Get(text, "type")) == "object" {
		text, _ = objectSchema(text) // what it cannot mend does not compile
	}
	if schema.New(text).Err() != nil {
		return nil
	}
	return text
}

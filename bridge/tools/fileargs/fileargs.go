// Package fileargs puts files in the place of the references to them in a call's arguments, each in the form that the tool wants.
package fileargs

import (
	"bytes"
	"slices"
	"strings"

	"mcpbridge/bridge/wire/fault"
	"mcpbridge/bridge/wire/rawjson"
)

const (
	// Prefix goes before a file's name to make its reference.
	Prefix = "upload:"

	maxReferences = 100
	maxNesting    = 8
	maxParts      = 256
)

// Encode returns a file in a form. With "", the schema names none. A nil value leaves the reference as the text that it is.
type Encode func(name string, form Form) (value []byte, err error)

// MayHold is a quick test that is true for all arguments with a reference.
func MayHold(arguments []byte) bool { return bytes.Contains(arguments, []byte(`"`+Prefix)) }

// Replace takes a tool's definition and valid arguments.
func Replace(definition, arguments []byte, encode Encode) ([]byte, error) {
	r := replacer{root: rawjson.Get(definition, "inputSchema"), encode: encode}
	r.description = rawjson.String(rawjson.Get(definition, "description"))
	return r.replace(nil, arguments, "", [][]byte{r.root})
}

type replacer struct {
	root        []byte
	description string
	encode      Encode
	references  int
}

// replace appends a value, for which any of some schemas holds.
func (r *replacer) replace(dst, value []byte, name string, schemas [][]byte) (_ []byte, err error) {
	if !MayHold(value) {
		return append(dst, value...), nil
	}
	parts := r.partsOf(schemas, maxNesting, nil)
	switch {
	case rawjson.IsObject(value):
		return r.replaceInObject(dst, value, parts)
	case rawjson.IsArray(value):
		return r.replaceInArray(dst, value, name, parts)
	}
	file, isReference := strings.CutPrefix(rawjson.String(value), Prefix)
	if !isReference {
		return append(dst, value...), nil
	}
	r.references++
	if r.references > maxReferences {
		return nil, fault.New(fault.TooLarge, "one call may name %d files", maxReferences)
	}
	encoded, err := r.encode(file, FormOf(name, merge(parts), r.description))
	if encoded == nil {
		encoded = value
	}
	return append(dst, encoded...), err
}

func (r *replacer) replaceInObject(dst, object []byte, parts [][]byte) (_ []byte, err error) {
	dst = append(dst, '{')
	for name, member := range rawjson.Members(object) {
		var schemas [][]byte
		for _, part := range parts {
			schemas = append(schemas, rawjson.Get(part, "properties", name), rawjson.Get(part, "additionalProperties"))
		}
		dst, err = r.replace(rawjson.AppendName(dst, name), member, name, schemas)
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func (r *replacer) replaceInArray(dst, array []byte, name string, parts [][]byte) (_ []byte, err error) {
	var schemas [][]byte
	for _, part := range parts {
		// What a list's description says of files holds for its items.
		schemas = append(schemas, rawjson.Get(part, "items"), rawjson.Build(rawjson.Field("description", rawjson.Get(part, "description"))))
	}
	dst = append(dst, '[')
	start := len(dst)
	for item := range rawjson.Elements(array) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst, err = r.replace(dst, item, name, schemas)
		if err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

// merge gives one schema with all that some say of a form.
func merge(parts [][]byte) []byte {
	var merged rawjson.Object
	for _, part := range parts {
		for _, keyword := range []string{"description", "format", "contentEncoding"} {
			if said := rawjson.Get(part, keyword); said != nil && merged.Get(keyword) == nil {
				merged = append(merged, rawjson.Field(keyword, said))
			}
		}
	}
	return merged.Bytes()
}

// partsOf appends the schemas, and all that they refer to or combine.
func (r *replacer) partsOf(schemas [][]byte, depth int, parts [][]byte) [][]byte {
	for _, schema := range schemas {
		if !rawjson.IsObject(schema) || depth == 0 || len(parts) >= maxParts {
			continue
		}
		keywords := rawjson.Split(schema)
		var inner [][]byte
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			inner = slices.AppendSeq(inner, rawjson.Elements(keywords.Get(keyword)))
		}
		if pointer, isLocal := strings.CutPrefix(keywords.Text("$ref"), "#/"); isLocal {
			inner = append(inner, rawjson.Get(r.root, strings.Split(pointer, "/")...))
		}
		parts = r.partsOf(inner, depth-1, append(parts, schema))
	}
	return parts
}

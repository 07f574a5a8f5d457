package schema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"mcpbridge/bridge/wire/rawjson"
)

// kinds is a set of JSON's types.
type kinds uint8

const (
	kindNull kinds = 1 << iota
	kindBoolean
	kindNumber
	kindString
	kindArray
	kindObject
	anyKind = 1<<iota - 1
)

var kindNamed = map[string]kinds{
	"null": kindNull, "boolean": kindBoolean, "integer": kindNumber, "number": kindNumber,
	"string": kindString, "array": kindArray, "object": kindObject,
}

// Convert mends the slips of type that models make: "3" for 3, "true" for true, a list inside a string, 7 for "7",
// and null for an argument that they mean to leave out. A value whose type the schema allows is never changed.
func (s *Schema) Convert(arguments []byte) []byte {
	if s.Err() != nil {
		return arguments
	}
	c := converter{allowed: map[*jsonschema.Schema]kinds{}, steps: maxSteps}
	converted := c.convert(make([]byte, 0, len(arguments)), arguments, []*jsonschema.Schema{s.root}, 0)
	if bytes.Equal(converted, arguments) { // the call then holds one copy, not two
		return arguments
	}
	return converted
}

type converter struct {
	allowed map[*jsonschema.Schema]kinds
	steps   int
}

// convert appends a value, fitted to any of some schemas. It keeps nothing for each item, of which there may be millions.
func (c *converter) convert(dst, value []byte, schemas []*jsonschema.Schema, depth int) []byte {
	if len(schemas) == 0 || depth > maxDepth || c.steps < 0 {
		return append(dst, value...)
	}
	if wanted := c.anyAllows(schemas); wanted&kindOf(value) == 0 {
		value = retype(value, wanted)
	}
	switch kindOf(value) {
	case kindObject:
		return c.convertObject(dst, value, c.applied(schemas), depth)
	case kindArray:
		return c.convertArray(dst, value, c.applied(schemas), depth)
	}
	return append(dst, value...)
}

func (c *converter) convertArray(dst, value []byte, applied []*jsonschema.Schema, depth int) []byte {
	dst = append(dst, '[')
	index := 0
	for item := range rawjson.Elements(value) {
		if index > 0 {
			dst = append(dst, ',')
		}
		schemas := c.within(applied, func(s *jsonschema.Schema) any { return itemSchema(s, index) })
		dst = c.convert(dst, item, schemas, depth+1)
		index++
	}
	return append(dst, ']')
}

func (c *converter) convertObject(dst, value []byte, applied []*jsonschema.Schema, depth int) []byte {
	dst = append(dst, '{')
	for name, member := range rawjson.Members(value) {
		schemas := c.within(applied, func(s *jsonschema.Schema) any {
			if declared := s.Properties[name]; declared != nil {
				return declared
			}
			return s.AdditionalProperties
		})
		isLeftOut := rawjson.Absent(member) && c.anyAllows(schemas)&kindNull == 0
		if !isLeftOut {
			dst = c.convert(rawjson.AppendName(dst, name), member, schemas, depth+1)
		}
	}
	return append(dst, '}')
}

func retype(value []byte, wanted kinds) []byte {
	if kindOf(value)&(kindNumber|kindBoolean) != 0 && wanted&kindString != 0 {
		return rawjson.Quote(string(value))
	}
	text := strings.TrimSpace(rawjson.String(value))
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}
	if meant := []byte(text); rawjson.CheckInput(meant) == nil && wanted&kindOf(meant) != 0 {
		return meant
	}
	return value
}

func kindOf(value []byte) kinds {
	switch {
	case rawjson.IsObject(value):
		return kindObject
	case rawjson.IsArray(value):
		return kindArray
	case rawjson.IsString(value):
		return kindString
	case rawjson.IsNumber(value):
		return kindNumber
	case rawjson.Absent(value):
		return kindNull
	}
	return kindBoolean
}

func (c *converter) anyAllows(schemas []*jsonschema.Schema) (allowed kinds) {
	if len(schemas) == 0 {
		return anyKind
	}
	for _, s := range schemas {
		allowed |= c.allows(s)
	}
	return allowed
}

func (c *converter) allows(s *jsonschema.Schema) kinds {
	if known, seen := c.allowed[s]; seen {
		return known
	}
	c.allowed[s] = anyKind // for a schema that refers to itself
	allowed := statedKinds(s) & c.anyAllows(s.AnyOf) & c.anyAllows(s.OneOf)
	for _, part := range append(slices.Clip(s.AllOf), s.Ref) {
		if part != nil {
			allowed &= c.allows(part)
		}
	}
	c.allowed[s] = allowed
	return allowed
}

func statedKinds(s *jsonschema.Schema) (stated kinds) {
	var values []any
	switch {
	case s.Types != nil:
		for _, name := range s.Types.ToStrings() {
			stated |= kindNamed[name]
		}
	case s.Enum != nil:
		values = s.Enum.Values
	case s.Const != nil:
		values = []any{*s.Const}
	default:
		return anyKind
	}
	for _, value := range values {
		text, _ := json.Marshal(value) // it was decoded from JSON
		stated |= kindOf(text)
	}
	return stated
}

// applied lists the schemas, and all that they apply to the same value.
func (c *converter) applied(schemas []*jsonschema.Schema) (all []*jsonschema.Schema) {
	seen := map[*jsonschema.Schema]bool{nil: true}
	for pending := slices.Clip(schemas); len(pending) > 0; pending = pending[1:] {
		if s := pending[0]; !seen[s] {
			seen[s] = true
			all = append(all, s)
			pending = append(pending, slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref})...)
		}
	}
	c.steps -= len(all)
	return all
}

// within lists the subschemas that some schemas have for one member or item.
func (c *converter) within(schemas []*jsonschema.Schema, pick func(*jsonschema.Schema) any) (found []*jsonschema.Schema) {
	c.steps -= len(schemas)
	for i := 0; i < len(schemas) && c.steps >= 0; i++ {
		if inner, _ := pick(schemas[i]).(*jsonschema.Schema); inner != nil {
			found = append(found, inner)
		}
	}
	return found
}

func itemSchema(s *jsonschema.Schema, i int) any {
	tuple, _ := s.Items.([]*jsonschema.Schema)
	if tuple := slices.Concat(s.PrefixItems, tuple); i < len(tuple) {
		return tuple[i]
	}
	if s.Items2020 != nil {
		return s.Items2020
	}
	return s.Items
}

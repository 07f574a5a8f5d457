package translate

import (
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
)

// form is what a keyword's value must be.
type form int

const (
	dropped form = iota
	definitions
	refersTo
	oneSchema
	schemaOrBool
	schemaList
	schemaMap
	typeNames
	nameList
	nameLists
	anyValue
	valueList
	aString
	aBool
	aNumber
	aPositive
	aCount
)

func formOf(keyword string) form {
	switch keyword {
	case "$defs", "definitions":
		return definitions
	case "$ref", "$dynamicRef", "$recursiveRef":
		return refersTo
	case "not", "if", "then", "else", "contains", "propertyNames", "contentSchema":
		return oneSchema
	case "items", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties":
		return schemaOrBool
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return schemaList
	case "properties", "patternProperties", "dependentSchemas":
		return schemaMap
	case "type":
		return typeNames
	case "required":
		return nameList
	case "dependentRequired":
		return nameLists
	case "const", "default", "example":
		return anyValue
	case "enum", "examples":
		return valueList
	case "title", "description", "$comment", "format", "pattern", "contentEncoding", "contentMediaType":
		return aString
	case "uniqueItems", "deprecated", "readOnly", "writeOnly":
		return aBool
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return aNumber
	case "multipleOf":
		return aPositive
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		return aCount
	default:
		return dropped
	}
}

// checked gives the value of a keyword that holds no schema, or nil if it has the wrong form.
func checked(f form, value *jsontree.Node) *jsontree.Node {
	ok := false
	switch f {
	case typeNames:
		ok = isTypeName(value)
		if !ok && !slices.ContainsFunc(value.Items, func(n *jsontree.Node) bool { return !isTypeName(n) }) {
			return names(value)
		}
	case nameList:
		return names(value)
	case nameLists:
		lists := jsontree.Object()
		for _, m := range value.Members {
			lists.Add(m.Name, names(m.Value))
		}
		return lists
	case anyValue:
		ok = true
	case valueList:
		ok = value.Is('[')
	case aString:
		ok = value.Is('"')
	case aBool:
		ok = value.IsBool()
	case aNumber:
		_, ok = value.Number()
	case aPositive:
		n, finite := value.Number()
		ok = finite && n > 0
	case aCount:
		n, finite := value.Number()
		ok = finite && n >= 0 && HasType(value, "integer")
	default:
	}
	if !ok {
		return nil
	}
	return value
}

// names is the distinct strings of a list, or nil if it has none.
func names(list *jsontree.Node) *jsontree.Node {
	distinct, seen := jsontree.Array(), map[string]bool{}
	for _, item := range list.Items {
		if item.Is('"') && !seen[item.Text()] {
			seen[item.Text()] = true
			distinct.Items = append(distinct.Items, item)
		}
	}
	if len(distinct.Items) == 0 {
		return nil
	}
	return distinct
}

func isTypeName(n *jsontree.Node) bool {
	return slices.Contains([]string{"null", "boolean", "integer", "number", "string", "array", "object"}, n.Text())
}

// TypesOf is the types that a schema names; none means any.
func TypesOf(schema *jsontree.Node) (types []string) {
	for _, name := range slices.Concat([]*jsontree.Node{schema.Get("type")}, schema.Get("type").List()) {
		if name.Is('"') {
			types = append(types, name.Text())
		}
	}
	return types
}

// HasType reports whether a value is of a type that JSON Schema names.
func HasType(value *jsontree.Node, name string) bool {
	switch value.Kind {
	case '0':
		n, _ := value.Number()
		return name == "number" || name == "integer" && !strings.Contains(strconv.FormatFloat(n, 'f', -1, 64), ".")
	case '"':
		return name == "string"
	case '[':
		return name == "array"
	case '{':
		return name == "object"
	case 'n':
		return name == "null"
	default:
		return name == "boolean"
	}
}

// HoldsRef reports whether data holds what a careless reader would take for a reference.
func HoldsRef(n *jsontree.Node) bool {
	return slices.ContainsFunc(n.List(), HoldsRef) || slices.ContainsFunc(n.Fields(), func(m jsontree.Member) bool {
		return m.Name == "$ref" && m.Value.Is('"') || HoldsRef(m.Value)
	})
}

// mapSubschemas copies a rebased schema, with each of its direct subschemas changed.
func mapSubschemas(schema *jsontree.Node, change func(*jsontree.Node) *jsontree.Node) *jsontree.Node {
	out := jsontree.Object()
	for _, m := range schema.Members {
		value := m.Value
		switch f := formOf(m.Name); {
		case (f == oneSchema || f == schemaOrBool) && value.Is('{'):
			value = change(value)
		case f == schemaList:
			value = jsontree.Array()
			for _, item := range m.Value.Items {
				value.Items = append(value.Items, change(item))
			}
		case f == schemaMap:
			value = jsontree.Object()
			for _, named := range m.Value.Members {
				value.Add(named.Name, change(named.Value))
			}
		}
		out.Add(m.Name, value)
	}
	return out
}

// pick copies some of a schema's keywords.
func pick(schema *jsontree.Node, keywords ...string) *jsontree.Node {
	out := jsontree.Object()
	for _, keyword := range keywords {
		out.Add(keyword, schema.Get(keyword))
	}
	return out
}

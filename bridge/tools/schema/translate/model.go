package translate

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
)

// ecmaOnly finds what Python's regular expressions lack. OpenAI refuses a pattern that Python cannot compile.
var ecmaOnly = regexp.MustCompile(`\\[pPu]\{|\\k<|\\c|\(\?<[^=!]|\[\^\]`)

// ForModel gives a tool's input schema in a form that OpenAI, Anthropic, Gemini and Open WebUI all take:
// one object with a list of properties, in 2020-12, with no reference. It may allow more than the original, which calls are
// checked against.
func ForModel(schema []byte) (parameters []byte, renamed Renamed) {
	source, _ := jsontree.Parse(schema) // one that cannot be read is nil, which allows anything
	schemas := NewComponents(jsontree.Object())
	top := flatten(portable(inline(Rebase(source, "input", schemas), schemas)))
	renamed = renameArguments(top)
	return top.AppendTo(nil), renamed
}

func portable(source *jsontree.Node) *jsontree.Node {
	schema := mapSubschemas(source, portable)
	if slices.Contains(TypesOf(schema), "array") || schema.Get("items") != nil || schema.Get("prefixItems") != nil {
		giveItems(schema)
	}
	if choices := schema.Get("enum"); choices != nil && len(choices.Items) == 0 {
		schema.Remove("enum")
	}
	if pattern := schema.Get("pattern").Text(); ecmaOnly.MatchString(pattern) {
		schema.Remove("pattern")
		schema.Set("description", jsontree.String(strings.TrimSpace(schema.Get("description").Text()+"\nIt must match "+pattern)))
	}
	return schema
}

// giveItems makes items a schema that is an object, which OpenAI and Gemini want of every array.
func giveItems(schema *jsontree.Node) {
	items, tuple := schema.Get("items"), schema.Get("prefixItems").List()
	if items.Is('{') {
		return
	}
	if items.Is('f') {
		schema.Set("maxItems", jsontree.Literal(strconv.Itoa(len(tuple))))
	}
	schema.Set("items", jsontree.Object())
	if items.Is('f') && tuple != nil { // for a reader who does not know prefixItems
		schema.Set("items", oneOrAny(tuple))
	}
}

func oneOrAny(schemas []*jsontree.Node) *jsontree.Node {
	distinct, seen := jsontree.Array(), map[string]bool{}
	for _, schema := range schemas {
		text := string(schema.AppendTo(nil))
		if !seen[text] {
			seen[text] = true
			distinct.Items = append(distinct.Items, schema)
		}
	}
	if len(distinct.Items) == 1 {
		return distinct.Items[0]
	}
	return jsontree.Object(jsontree.Field("anyOf", distinct))
}

// flatten gives a schema one list of properties. Providers refuse a choice at its top, and Open WebUI finds no arguments in one.
func flatten(schema *jsontree.Node) *jsontree.Node {
	found := arguments{choices: map[string][]*jsontree.Node{}}
	required := found.gather(schema)
	properties := jsontree.Object()
	for _, name := range found.names {
		properties.Add(name, oneOrAny(found.choices[name]))
	}
	flat := pick(schema, "title", "description", "additionalProperties", "patternProperties")
	flat.Members = slices.Insert(flat.Members, 0, jsontree.Field("type", jsontree.String("object")),
		jsontree.Field("properties", properties))
	list := jsontree.Array()
	for _, name := range slices.Sorted(maps.Keys(required)) {
		list.Items = append(list.Items, jsontree.String(name))
		if found.choices[name] == nil { // Gemini refuses a required name that has no property
			properties.Add(name, jsontree.Object())
		}
	}
	flat.Add("required", names(list))
	return flat
}

// arguments are the properties of a schema's alternatives. Each of names has its schemas in choices.
type arguments struct {
	names   []string
	choices map[string][]*jsontree.Node
}

// gather returns the names that are always required.
func (a *arguments) gather(schema *jsontree.Node) map[string]bool {
	for _, m := range schema.Get("properties").Fields() {
		if a.choices[m.Name] == nil {
			a.names = append(a.names, m.Name)
		}
		a.choices[m.Name] = append(a.choices[m.Name], m.Value)
	}
	required := map[string]bool{}
	for _, name := range schema.Get("required").List() {
		required[name.Text()] = true
	}
	maps.Copy(required, a.gatherChoice(schema.Get("anyOf").List()))
	maps.Copy(required, a.gatherChoice(schema.Get("oneOf").List()))
	return required
}

func (a *arguments) gatherChoice(alternatives []*jsontree.Node) (inAll map[string]bool) {
	for i, alternative := range alternatives {
		required := a.gather(alternative)
		if i == 0 {
			inAll = required
		}
		maps.DeleteFunc(inAll, func(name string, _ bool) bool { return !required[name] })
	}
	return inAll
}

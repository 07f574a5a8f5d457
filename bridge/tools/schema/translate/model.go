package translate

import (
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
	whole := inline(Rebase(source, "input", schemas), schemas, len(schema))
	top := portable(flatten(whole))
	renamed = renameArguments(top)
	return top.AppendTo(nil), renamed
}

func portable(source *jsontree.Node) *jsontree.Node {
	schema := mapSubschemas(source, portable)
	schema.Remove("allOf") // what merged has left there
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
	// This is for a reader who does not know prefixItems. Tuples within tuples would double at each level.
	if items.Is('f') && tuple != nil && !slices.ContainsFunc(tuple, holdsTuple) {
		schema.Set("items", oneOrAny(tuple))
	}
}

func holdsTuple(n *jsontree.Node) bool {
	return n.Get("prefixItems").Is('[') || slices.ContainsFunc(n.Items, holdsTuple) ||
		slices.ContainsFunc(n.Members, func(m jsontree.Member) bool { return holdsTuple(m.Value) })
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

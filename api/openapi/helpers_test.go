package openapi

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"mcpbridge/bridge/wire/jsontree"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

type awkwardTool struct {
	Name        string
	InputSchema json.RawMessage
	Good, Bad   []json.RawMessage
	definition  []byte
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func awkwardTools(t testing.TB) (tools []awkwardTool) {
	t.Helper()
	file, err := os.ReadFile("testdata/awkward.json")
	must(t, err)
	var definitions []json.RawMessage
	must(t, json.Unmarshal(file, &definitions))
	for _, definition := range definitions {
		tool := awkwardTool{definition: definition}
		must(t, json.Unmarshal(definition, &tool))
		tools = append(tools, tool)
	}
	return tools
}

func build(t testing.TB, o Options, tools ...Tool) *jsontree.Node {
	t.Helper()
	raw, err := Build(o, tools)
	must(t, err)
	document, err := jsontree.Parse(raw)
	must(t, err)
	return document
}

func jsonOf(n *jsontree.Node) string {
	if n == nil {
		return ""
	}
	return string(n.AppendTo(nil))
}

func body(document *jsontree.Node, tool string) *jsontree.Node {
	return document.Get("paths", "/tools/"+tool, "post", "requestBody", "content", "application/json")
}

// validator compiles a schema beside the document's components, with no way to load anything else.
func validator(t testing.TB, document, schema *jsontree.Node) func(instance string) error {
	t.Helper()
	whole := jsontree.Object(jsontree.Field("components", document.Get("components")), jsontree.Field("allOf", jsontree.Array(schema)))
	return compileSchema(t, whole.AppendTo(nil))
}

func compileSchema(t testing.TB, raw []byte) func(instance string) error {
	t.Helper()
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(nil)
	compiler.UseRegexpEngine(func(string) (jsonschema.Regexp, error) { return anyText{}, nil })
	must(t, compiler.AddResource("test:///schema", decoded))
	compiled, err := compiler.Compile("test:///schema")
	must(t, err)
	return func(instance string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(instance))
		must(t, err)
		return compiled.Validate(value)
	}
}

// anyText stands in for patterns, which pass through the document unread.
type anyText struct{}

func (anyText) String() string          { return "" }
func (anyText) MatchString(string) bool { return true }

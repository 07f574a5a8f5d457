package openapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"mcpbridge/bridge/tools/schema"
	"mcpbridge/bridge/tools/schema/translate"
	"mcpbridge/bridge/wire/jsontree"
)

func TestSchemasMeanTheSameInTheDocument(t *testing.T) {
	var tools []Tool
	for _, tool := range awkwardTools(t) {
		tools = append(tools, Tool{Name: tool.Name, Server: "s", Definition: tool.definition})
	}
	document := build(t, Options{}, tools...)
	for _, tool := range awkwardTools(t) {
		t.Run(tool.Name, func(t *testing.T) {
			media := body(document, tool.Name)
			checks := map[string]func(string) error{"rebased": validator(t, document, media.Get("schema"))}
			if !slices.Contains([]string{"outside", "loop", "malformed"}, tool.Name) {
				checks["original"] = compileSchema(t, tool.InputSchema)
			}
			for which, check := range checks {
				for _, good := range append(tool.Good, []byte(jsonOf(media.Get("example")))) {
					if err := check(string(good)); err != nil {
						t.Errorf("the %s schema refuses %s: %v", which, good, err)
					}
				}
				for _, bad := range tool.Bad {
					if check(string(bad)) == nil {
						t.Errorf("the %s schema accepts %s", which, bad)
					}
				}
			}
		})
	}
}

func TestTheDocumentAllowsNullWhereCallsDo(t *testing.T) {
	for _, draft := range []string{"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"} {
		for _, keywords := range []string{
			`"type":"integer"`, `"type":["integer","boolean"]`, `"enum":[1]`, `"type":"integer","enum":[1,null]`, `"const":1`,
			`"$ref":"#/definitions/n"`, `"allOf":[{"$ref":"#/definitions/n"}]`, `"anyOf":[{"const":1}]`, `"oneOf":[{"const":1}]`,
		} {
			input := fmt.Sprintf(`{"$schema":%q,"definitions":{"n":{"type":"integer"}},
				"properties":{"a":{%s,"nullable":true},"b":{"$ref":"#/definitions/n"}}}`, draft, keywords)
			document := build(t, Options{}, Tool{Name: "t", Definition: []byte(`{"inputSchema":` + input + `}`)})
			documented := validator(t, document, body(document, "t").Get("schema"))
			for arguments, valid := range map[string]bool{`{"a":null}`: true, `{"a":1}`: true, `{"a":"x"}`: false, `{"b":null}`: false} {
				inDocument := documented(arguments) == nil
				inCalls := schema.New([]byte(input)).Check([]byte(arguments)) == nil
				if inDocument != valid || inCalls != valid {
					t.Errorf("%s, %s: %s is valid in the document: %t, and in calls: %t", draft, keywords, arguments, inDocument, inCalls)
				}
			}
		}
	}
}

func TestTheExampleHoldsWhatIsRequiredOrHasADefault(t *testing.T) {
	document := build(t, Options{}, Tool{Name: "t", Definition: []byte(`{"inputSchema":{"type":"object","properties":{
		"n":{"type":"integer","exclusiveMinimum":10},"s":{"type":"string","minLength":6},"day":{"type":"string","format":"date"},
		"mode":{"enum":["a","b"]},"limit":{"type":"integer","default":20},"cursor":{"type":"string"}},
		"required":["n","s","day","mode"]}}`)})
	want := `{"n":11,"s":"textxx","day":"2026-01-31","mode":"a","limit":20}`
	if got := jsonOf(body(document, "t").Get("example")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestReferencesThatDoubleDoNotGrowTheDocument(t *testing.T) {
	var defs strings.Builder
	for i := range 100 {
		fmt.Fprintf(&defs, `"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}},"required":["a","b"]},`, i, i+1)
	}
	definition := `{"inputSchema":{"$ref":"#/$defs/d0","$defs":{` + defs.String() + `"d100":{}}}}`
	grown := len(jsonOf(build(t, Options{}, Tool{Name: "t", Definition: []byte(definition)}))) - len(jsonOf(build(t, Options{})))
	if grown > 3*len(definition) {
		t.Errorf("%d bytes of schema became %d", len(definition), grown)
	}
}

// FuzzRebase wants any input to give strict JSON with a valid 2020-12 schema that needs no other document.
func FuzzRebase(f *testing.F) {
	for _, tool := range awkwardTools(f) {
		f.Add([]byte(tool.InputSchema))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		source, err := jsontree.Parse(raw)
		if err != nil || !source.IsSchema() {
			return
		}
		section := jsontree.Object()
		schemas := translate.NewComponents(section)
		schema := translate.Rebase(source, "t.input", schemas)
		whole := jsontree.Object(jsontree.Field("schema", schema),
			jsontree.Field("components", jsontree.Object(jsontree.Field("schemas", section))))
		whole.Add("example", example(schema, schemas))
		if out := jsontext.Value(whole.AppendTo(nil)); !out.IsValid() {
			t.Fatalf("not strict JSON: %s", out)
		}
		validator(t, whole, schema)
	})
}

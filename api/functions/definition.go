package functions

import (
	"cmp"

	"mcpbridge/bridge/tools/catalog"
	"mcpbridge/bridge/tools/schema/translate"
	"mcpbridge/bridge/wire/rawjson"
)

// function is a tool as a model provider takes it.
type function struct {
	name, description string
	parameters        []byte
	// tool is nil for one of the bridge's own.
	tool *catalog.Item
}

var formats = map[string]func(function) []byte{
	"": forOpenAI, "openai": forOpenAI, "responses": forResponses, "anthropic": forAnthropic, "gemini": forGemini,
}

func forOpenAI(f function) []byte {
	return rawjson.Build(rawjson.Text("type", "function"), rawjson.Field("function", f.members("parameters").Bytes()))
}

// forResponses turns strict mode off, which that API assumes, and which would make every argument required.
func forResponses(f function) []byte {
	return append(f.members("parameters"), rawjson.Text("type", "function"), rawjson.Field("strict", []byte("false"))).Bytes()
}

func forAnthropic(f function) []byte { return f.members("input_schema").Bytes() }

// forGemini does not use parameters, whose dialect has no place for a value of any type or an object with any keys.
func forGemini(f function) []byte {
	f.description = cmp.Or(f.description, f.name) // which Gemini requires
	return f.members("parametersJsonSchema").Bytes()
}

func (f function) members(schemaKey string) rawjson.Object {
	return rawjson.Object{rawjson.Text("name", f.name), rawjson.Text("description", f.description), rawjson.Field(schemaKey, f.parameters)}
}

func functionsOf(tools []*catalog.Item) (functions []function) {
	for _, tool := range tools {
		f := functionOf(tool.Exposed)
		f.name, f.tool = tool.FunctionName(), tool
		functions = append(functions, f)
	}
	return functions
}

func functionOf(definition []byte) function {
	fields := rawjson.Split(definition)
	parameters, _ := translate.ForModel(fields.Get("inputSchema"))
	return function{name: fields.Text("name"), description: cmp.Or(fields.Text("description"), fields.Text("title")),
		parameters: parameters}
}

func encodeAll(functions []function, encode func(function) []byte) []byte {
	var definitions [][]byte
	for _, f := range functions {
		definitions = append(definitions, encode(f))
	}
	return rawjson.Array(definitions)
}

type renamedKey struct{ tool *catalog.Item }

// restoreNames gives a tool the arguments that a model knows by other names.
func restoreNames(view *catalog.Catalog, tool *catalog.Item, arguments []byte) []byte {
	return catalog.Derive(view, renamedKey{tool}, func() translate.Renamed {
		_, renamed := translate.ForModel(rawjson.Get(tool.Exposed, "inputSchema"))
		return renamed
	}).Restore(arguments)
}

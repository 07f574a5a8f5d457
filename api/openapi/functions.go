package openapi

import (
	"cmp"
	"strconv"
	"strings"

	"mcpbridge/bridge/tools/schema/translate"
	"mcpbridge/bridge/wire/jsontree"
)

// FunctionOptions describe one base of functions.
type FunctionOptions struct {
	// BaseURL may be empty, which makes the server's URL relative. Server is empty for the base of all servers.
	Version, BaseURL, Server string
	Auth                     bool
	// Unavailable is as in Options.
	Unavailable string
}

const functionFailure = `{"description":"The call failed.","content":{"application/problem+json":{"schema":{"type":"object",` +
	`"required":["code","detail"],"properties":{"code":{"type":"string"},"detail":{"type":"string"}}}}}}`

// BuildFunctions gives a document that has only the tools, each of which answers with its value.
// It declares no header, since Open WebUI would offer that to the model as an argument.
func BuildFunctions(o FunctionOptions, tools []Tool) []byte {
	shared := jsontree.Object(jsontree.Field("responses", jsontree.Object(jsontree.Field("Failure", jsontree.Literal(functionFailure)))))
	b := &builder{schemas: translate.NewComponents(shared.Child("schemas")), tagOf: map[string]string{}, tagsTaken: map[string]bool{}}
	paths := jsontree.Object()
	for _, tool := range tools {
		paths.Add("/"+tool.Name, jsontree.Object(jsontree.Field("post", b.operation(tool, b.value))).Finished())
	}
	info := jsontree.Object(jsontree.Field("title", jsontree.String(strings.TrimSpace("MCP Bridge "+o.Server))),
		jsontree.Field("version", jsontree.String(o.Version)))
	document := jsontree.Object(
		jsontree.Field("openapi", jsontree.String("3.1.0")), jsontree.Field("info", info),
		jsontree.Field("servers", jsontree.Array(jsontree.Object(jsontree.Field("url", jsontree.String(cmp.Or(o.BaseURL, ".")))))),
		jsontree.Field("tags", jsontree.Array(b.tags...)), jsontree.Field("paths", paths), jsontree.Field("components", shared),
		jsontree.Field("security", jsontree.Array()), jsontree.Field("x-tool-count", jsontree.Literal(strconv.Itoa(len(tools)))),
	)
	if o.Auth {
		shared.Set("securitySchemes", jsontree.Literal(`{"bearer":{"type":"http","scheme":"bearer"}}`))
		document.Set("security", jsontree.Literal(`[{"bearer":[]}]`))
	}
	if o.Unavailable != "" {
		document.Set("x-unavailable", jsontree.Literal(o.Unavailable))
	}
	return document.AppendTo(nil)
}

func (b *builder) value(tool string, output *jsontree.Node) *jsontree.Node {
	schema := jsontree.Object()
	if output.IsSchema() {
		schema = translate.Rebase(output, tool+".output", b.schemas)
	}
	return jsonResponse("The tool's value. Media is a data: URI. A result of several parts is a list of them.", schema)
}

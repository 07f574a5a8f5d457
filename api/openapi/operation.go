package openapi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/tools/schema/translate"
	"mcpbridge/bridge/wire/jsontree"
)

// builder makes each tool's operation after the generic one, POST /tools/{name}.
type builder struct {
	schemas    *translate.Components
	parameters *jsontree.Node
	security   *jsontree.Node
	result     *jsontree.Node // the schema of any tool's result

	tags      []*jsontree.Node
	tagOf     map[string]string
	tagsTaken map[string]bool
}

func newBuilder(document, generic *jsontree.Node) *builder {
	shared := document.Child("components")
	b := &builder{
		schemas:    translate.NewComponents(shared.Child("schemas")),
		parameters: jsontree.Array(),
		security:   generic.Get("security"),
		result:     cmp.Or(generic.Get("responses", "200", "content", "application/json", "schema"), jsontree.Object()),
		tagOf:      map[string]string{},
		tagsTaken:  map[string]bool{},
	}
	for _, tag := range document.Get("tags").List() {
		b.tagsTaken[strings.ToLower(tag.Get("name").Text())] = true
	}
	for i, parameter := range generic.Get("parameters").List() {
		// With Prefer, a tool would have two kinds of success, and generated clients could read neither without narrowing.
		if parameter.Get("in").Text() != "path" && parameter.Get("name").Text() != "Prefer" {
			generic.Get("parameters").Items[i] = share(shared, "parameters", parameter.Get("name").Text(), parameter)
			b.parameters.Items = append(b.parameters.Items, generic.Get("parameters").Items[i])
		}
	}
	return b
}

// share moves a value into the components, unless it is there already, and refers to it.
func share(components *jsontree.Node, section, name string, value *jsontree.Node) *jsontree.Node {
	if value.Get("$ref") != nil {
		return value
	}
	components.Child(section).Set(name, value)
	return translate.Reference(section, name)
}

// operation describes a tool. success describes its reply, given its output schema.
func (b *builder) operation(tool Tool, success func(tool string, output *jsontree.Node) *jsontree.Node) *jsontree.Node {
	definition, _ := jsontree.Parse(tool.Definition) // one that cannot be read is nil, which leaves the operation open
	title := cmp.Or(definition.Get("title").Text(), definition.Get("annotations", "title").Text())
	op := jsontree.Object(
		jsontree.Field("operationId", jsontree.String(tool.Name)),
		jsontree.Field("summary", jsontree.String(cmp.Or(strings.TrimSpace(title), tool.Name))),
		jsontree.Field("tags", jsontree.Array(jsontree.String(b.tag(tool.Server)))),
	)
	if description := definition.Get("description"); description.Text() != "" {
		op.Add("description", description)
	}
	op.Add("security", b.security)
	op.Add("parameters", b.parameters)
	op.Add("requestBody", b.requestBody(tool.Name, definition.Get("inputSchema")))
	reply := jsontree.Field("200", success(tool.Name, definition.Get("outputSchema")))
	op.Add("responses", jsontree.Object(reply, jsontree.Field("default", translate.Reference("responses", "Failure"))))
	return op
}

func (b *builder) requestBody(tool string, input *jsontree.Node) *jsontree.Node {
	if !input.IsSchema() {
		input = jsontree.Object(jsontree.Field("type", jsontree.String("object")))
	}
	schema := translate.Rebase(input, tool+".input", b.schemas)
	media := jsontree.Object(jsontree.Field("schema", schema))
	media.Add("example", example(schema, b.schemas))
	// An empty body means {}, so it is needed only when the schema may refuse that.
	required := slices.ContainsFunc([]string{"required", "$ref", "allOf", "anyOf", "oneOf", "minProperties"},
		func(keyword string) bool { return schema.Get(keyword) != nil })
	return jsontree.Object(
		jsontree.Field("required", jsontree.Literal(strconv.FormatBool(required))),
		jsontree.Field("content", jsontree.Object(jsontree.Field("application/json", media))),
	)
}

func (b *builder) success(tool string, output *jsontree.Node) *jsontree.Node {
	schema := b.result
	if output.IsSchema() {
		schema = jsontree.Object(jsontree.Field("allOf", jsontree.Array(b.result, jsontree.Object(
			jsontree.Field("type", jsontree.String("object")),
			jsontree.Field("properties",
				jsontree.Object(jsontree.Field("structuredContent", translate.Rebase(output, tool+".output", b.schemas)))),
			jsontree.Field("required", jsontree.Array(jsontree.String("structuredContent"))),
		))))
	}
	return jsonResponse("The tool's result, as its server wrote it.", schema)
}

func jsonResponse(description string, schema *jsontree.Node) *jsontree.Node {
	return jsontree.Object(
		jsontree.Field("description", jsontree.String(description)),
		jsontree.Field("content", jsontree.Object(jsontree.Field("application/json", jsontree.Object(jsontree.Field("schema", schema))))),
	)
}

// tag is the server's name, unless the fixed routes or another server use it.
func (b *builder) tag(server string) string {
	if name, known := b.tagOf[server]; known {
		return name
	}
	name := cmp.Or(server, "default")
	for b.tagsTaken[strings.ToLower(name)] {
		name += " (server)"
	}
	b.tagOf[server], b.tagsTaken[strings.ToLower(name)] = name, true
	b.tags = append(b.tags, jsontree.Object(jsontree.Field("name", jsontree.String(name)),
		jsontree.Field("description", jsontree.String("The tools of this server."))))
	return name
}

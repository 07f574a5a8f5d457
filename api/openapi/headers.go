package openapi

import (
	"slices"
	"strconv"
	"strings"

	"mcpbridge/bridge/wire/jsontree"
)

// Tenant is what the document's reader must send when the bridge serves several organisations.
type Tenant struct {
	Enabled bool
	// Org is the reader's organisation, if it is known.
	Org string
	// Service says that the reader acts for users.
	Service bool
}

// addHeaders adds the headers that the bridge reads before any route does. Tools inherit those of the generic operation.
func addHeaders(document *jsontree.Node, tenant Tenant) {
	if tenant.Enabled {
		document.Set("x-org", jsontree.String(tenant.Org)) // the pages ask for one when it is empty
	}
	for _, path := range document.Get("paths").Fields() {
		for _, operation := range path.Value.Fields() {
			headers := tenant.headers(path.Name)
			if path.Name == "/tools" || path.Name == "/tools/list" || operation.Name == "post" && strings.HasSuffix(path.Name, "/mcp") {
				const description = "Tool names, separated by commas. It narrows this request to them, and never adds one."
				headers = append(headers, header("X-MCP-Tools", description, false, ""))
			}
			if len(headers) > 0 {
				operation.Value.Set("parameters", jsontree.Array(slices.Concat(headers, operation.Value.Get("parameters").List())...))
			}
		}
	}
}

func (t Tenant) headers(path string) []*jsontree.Node {
	first, _, _ := strings.Cut(path[1:], "/")
	required := slices.Contains([]string{"tools", "resources", "prompts", "completions", "mcp", "files", "accounts", "functions"}, first) ||
		path == "/servers/{name}/mcp" || path == "/servers/{name}/data"
	// Calls and streams are found only under the organisation and the user that made them.
	if !t.Enabled || !required && first != "calls" && first != "events" {
		return nil
	}
	headers := []*jsontree.Node{header("X-Org-Id", "The organisation. The credential must belong to it.", required, t.Org)}
	if t.Service {
		headers = append(headers, header("X-On-Behalf-Of-User-Id", "The user for whom this service acts.", required, ""))
	}
	return headers
}

func header(name, description string, required bool, value string) *jsontree.Node {
	schema := jsontree.Object(jsontree.Field("type", jsontree.String("string")))
	parameter := jsontree.Object(jsontree.Field("name", jsontree.String(name)), jsontree.Field("in", jsontree.String("header")),
		jsontree.Field("description", jsontree.String(description)),
		jsontree.Field("required", jsontree.Literal(strconv.FormatBool(required))), jsontree.Field("schema", schema))
	if value != "" {
		parameter.Add("example", jsontree.String(value)) // Swagger UI fills it in; a default would claim that the header may be left out
	}
	return parameter
}
